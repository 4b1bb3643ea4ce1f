// A sparse llm.c shard of over 4 GiB. Only its last sequence is not zeros: it counts from 1.
import { closeSync, openSync, writeSync } from "node:fs";
import { shardHeader } from "./formats.mjs";

export const LARGE = { sequenceLength: 1024, samples: 1_100_000, mostBytes: 256e6 };

export function writeLargeShard(path) {
  const { sequenceLength, samples } = LARGE;
  const fd = openSync(path, "w");
  writeSync(fd, shardHeader(4, samples * sequenceLength + 1));
  const last = Uint32Array.from({ length: sequenceLength + 1 }, (_, at) => at + 1);
  writeSync(fd, last, 0, last.byteLength, 1024 + 4 * (samples - 1) * sequenceLength);
  closeSync(fd);
}

/** Runs in Node and in a page. It reads some shuffled batches, and gives the length and the last sample's ends. */
export async function readFarEnd(file) {
  const { DataLoader, fromTokens } = await import("batchline");
  const data = await fromTokens(file, { sequenceLength: 1024 });
  const loader = await DataLoader.create(data, { batchSize: 16, shuffle: true });
  for await (const batch of loader) if ((batch.release(), loader.position === 50)) break;
  await loader.close();
  const { data: y } = await data.subset([data.length - 1]).column("y");
  return [data.length, y[0], y.at(-1)];
}
