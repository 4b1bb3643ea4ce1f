// Tries a hostile file, or a million workers, and prints the error, the ms and the peak bytes. Usage: refuse.mjs PATH|workers
import { readFileSync } from "node:fs";
import * as batchline from "batchline";

const [path, { DataLoader }] = [process.argv[2], batchline];
const numbers = await batchline.fromArrays({ x: [1] });
const READERS = {
  idx: () => batchline.fromIdx({ x: path }),
  npy: () => batchline.fromNpy({ x: path }),
  npz: () => batchline.fromNpz(path),
  nifti: () => batchline.readNifti(path),
  tar: () => batchline.fromTar(path),
  csv: () => batchline.fromCsv(path),
  parquet: () => batchline.fromParquet(path),
  jsonl: () => batchline.fromJsonl(path),
  txt: () => batchline.fromText(path),
  tokens: () => batchline.fromTokens(path, { sequenceLength: 8, dtype: "uint32" }),
  image: async () => (await batchline.fromImages([path])).column("image"),
  workers: () => DataLoader.create(numbers, { workers: 1e6 }),
};
const start = performance.now();
const words = await READERS[path.split(".").pop()]().then(
  () => "accepted",
  (error) => error.message,
);
console.log(
  [words, performance.now() - start, 1024 * readFileSync("/proc/self/status", "utf8").match(/VmHWM:\s*(\d+)/)[1]].join(
    "\n",
  ),
);
