// A short validation pass, in a process of its own. Usage: own-data-beside.mjs threads|workers|closures
// It prints the milliseconds that the pass takes beside a training loader that has just begun to prefetch, and then alone.
import assert from "node:assert/strict";
import { DataLoader, fromArrays, gaussianBlur } from "batchline";

const kind = process.argv[2];
const [TRAINING, VALIDATION] = [
  { length: 512, side: 256, batchSize: 16, maxJobs: 16 },
  { length: 256, side: 48, batchSize: 8 },
];

async function loaderOf({ length, side, ...options }) {
  const pixels = Uint8Array.from({ length: side * side * 3 }, (_, at) => at % 251);
  if (kind === "closures") {
    const get = (i) => ({ x: pixels.map((value) => (value + i) ** 0.9) });
    return DataLoader.create({ length, get }, options);
  }
  const image = await fromArrays({ x: { data: pixels, shape: [1, side, side, 3] } });
  const data = image.subset(new Array(length).fill(0)).transform("x", gaussianBlur({ sigma: 3 }));
  const loader = await DataLoader.create(data, { ...options, mode: kind });
  assert.equal(loader.mode, kind);
  return loader;
}

const [training, validation] = [await loaderOf(TRAINING), await loaderOf(VALIDATION)];

async function settle(loader) {
  const isBusy = ({ slots, workers }) => slots.some((slot) => /queued|loading/.test(slot)) || workers.includes("busy");
  while (isBusy(loader.stats())) await new Promise((resolve) => setTimeout(resolve, 5));
}

async function pass() {
  const [start, indices] = [performance.now(), []];
  for await (const batch of validation) indices.push(...batch.indices);
  const tookMs = performance.now() - start;
  assert.deepEqual(indices, [...Array(VALIDATION.length).keys()]);
  await settle(validation);
  return tookMs;
}

async function beside() {
  await training[Symbol.asyncIterator]().next();
  const tookMs = await pass();
  await settle(training);
  return tookMs;
}

// The first round only lets the compilers settle.
await beside();
for (let round = 0; round < 5; round++) await pass();
console.log(await beside());
console.log(await pass());
