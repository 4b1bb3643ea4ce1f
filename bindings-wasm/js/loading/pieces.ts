// Fields that helpers have written into buffers of their own, one for each part of the batch.
import { type Copy, carryOut } from "../runtime/copies.js";
import type { Helpers } from "../runtime/helpers.js";
import { isSmall } from "../runtime/turns.js";
import type { Spares } from "./spares.js";

/** One part's buffer for each such field. */
export type Piece = ArrayBuffer[];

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

/** Each field's buffer, of its size in `sizes`. Most batches are one piece, which needs no copy. */
export function join(
  pieces: Piece[],
  kept: Uint8Array,
  sizes: number[],
  spares: Spares,
  helper: Helpers,
): ArrayBuffer[] | Promise<ArrayBuffer[]> {
  if (pieces.length === 1 && !kept.includes(0)) return pieces[0] as Piece;
  const targets = sizes.map((bytes) => spares.take(bytes));
  const sourcesOf = (at: number): ArrayBuffer[] => pieces.map((piece) => piece[at] as ArrayBuffer);
  const copies = targets.flatMap((target, at) => plan(sourcesOf(at), kept, target));
  const buffers = [...targets, ...pieces.flat()];
  const finish = (returned: ArrayBuffer[]): ArrayBuffer[] => {
    spares.keep(returned.slice(targets.length));
    return returned.slice(0, targets.length);
  };
  if (!isSmall(sizes.reduce((sum, bytes) => sum + bytes, 0)))
    return helper.ask(0, { kind: "copy", copies, buffers }, buffers).then(finish);
  copies.forEach(carryOut);
  return finish(buffers);
}
