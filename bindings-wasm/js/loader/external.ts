// External fields, which isolated workers have written into buffers of their own, one for each part of the batch.
import type { BufferPool } from "../execute/buffer-pool.js";
import { type Copy, carryOut } from "../runtime/copies.js";
import type { IsolatedWorkers } from "../runtime/isolated.js";
import { isSmall } from "../runtime/turns.js";

/** One part's buffer for each such field. */
export type PartBuffers = ArrayBuffer[];

/** The copies that bring the rows that are `kept` from `sources` into `target`. */
function plan(sources: ArrayBuffer[], kept: Uint8Array, target: ArrayBuffer): Copy[] {
  const bytes = sources.reduce((sum, { byteLength }) => sum + byteLength, 0) / kept.length;
  const copies: Copy[] = [];
  let [row, to] = [0, 0];
  for (const source of sources) {
    for (let from = 0; from < source.byteLength; from += bytes) {
      if (!kept[row++]) continue;
      const last = copies.at(-1);
      if (last?.source === source && last.from + last.bytes === from) last.bytes += bytes;
      else copies.push({ source, from, target, to, bytes });
      to += bytes;
    }
  }
  return copies;
}

/** Each field's buffer, of its size in `sizes`. Most batches are one part, which needs no copy. */
export function join(
  parts: PartBuffers[],
  kept: Uint8Array,
  sizes: number[],
  bufferPool: BufferPool,
  worker: IsolatedWorkers,
): ArrayBuffer[] | Promise<ArrayBuffer[]> {
  if (parts.length === 1 && !kept.includes(0)) return parts[0] as PartBuffers;
  const targets = sizes.map((bytes) => bufferPool.take(bytes));
  const sourcesOf = (at: number): ArrayBuffer[] => parts.map((part) => part[at] as ArrayBuffer);
  const copies = targets.flatMap((target, at) => plan(sourcesOf(at), kept, target));
  const buffers = [...targets, ...parts.flat()];
  const finish = (returned: ArrayBuffer[]): ArrayBuffer[] => {
    bufferPool.keep(returned.slice(targets.length));
    return returned.slice(0, targets.length);
  };
  if (!isSmall(sizes.reduce((sum, bytes) => sum + bytes, 0)))
    return worker.ask(0, { kind: "copy", copies, buffers }, buffers).then(finish);
  copies.forEach(carryOut);
  return finish(buffers);
}
