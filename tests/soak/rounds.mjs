// One half of the soak, in Node and in a page. It checks every batch, and that no sample is lost.
import { DataLoader, fromArrays, fromImages, fromPipeline, normalize, randomResizedCrop } from "batchline";
import { storedPipeline } from "../support/golden.mjs";
import { bytesAt } from "../support/helpers.mjs";

const numbers = (await fromArrays({ i: Float32Array.from({ length: 4000 }, (_, at) => at) })).transform(
  "i",
  normalize({}),
);
const photo = new URL("../images/cat/baseline.jpg", import.meta.url);
const file = globalThis.document ? await (await fetch(photo)).blob() : photo;
const photos = (await fromImages(Array(64).fill(file))).transform("image", randomResizedCrop(64));
const OPTIONS = { batchSize: 4, workers: 2, shuffle: true };

const names = new TextDecoder()
  .decode(await bytesAt("tests/soak/pipelines.txt"))
  .trim()
  .split("\n");
const pipelines = await Promise.all(names.map(storedPipeline));

/** Each file is downloaded once, since DevTools keep every response in the renderer's memory. */
const downloads = new Map();
async function fromMemory(url) {
  if (!downloads.has(url))
    downloads.set(
      url,
      fetch(url).then((response) => response.arrayBuffer()),
    );
  return downloads.get(url);
}

/** It stands in for a server that honours ranges. */
async function served(url, { headers }) {
  const [bytes, [, first = 0, last = Infinity]] = [await fromMemory(url), /(\d+)-(\d+)?/.exec(headers.range) ?? []];
  const [start, end] = [Number(first), Math.min(Number(last), bytes.byteLength - 1)];
  const range = { "Content-Range": `bytes ${start}-${end}/${bytes.byteLength}` };
  return new Response(bytes.slice(start, end + 1), { status: 206, headers: range });
}

/** Opens each of the other readers and streams, goes through some epochs, and leaves one early. */
async function readEverything() {
  for (const pipeline of pipelines) {
    const loader = await DataLoader.create(await fromPipeline(pipeline, { fetch: served }), OPTIONS);
    const counts = new Set();
    for (let epoch = 0; epoch < 3; epoch++) {
      for await (const batch of loader) batch.release();
      counts.add(loader.stats().batches);
    }
    if (counts.size < 3) throw new Error("an epoch was empty");
    await peek(loader);
    await loader.close();
  }
}

async function peek(loader) {
  for await (const batch of loader) return batch.release();
}

export async function half() {
  const loader = await DataLoader.create(numbers, OPTIONS);
  for (let epoch = 0; epoch < 500; epoch++) {
    let sum = 0;
    for await (const batch of loader) {
      sum += batch.fields.i.data.reduce((total, value, row) => total + (value === batch.indices[row] ? value : NaN), 0);
      batch.release();
    }
    if (sum !== (4000 * 3999) / 2) throw new Error("an epoch was wrong");
  }
  const reader = await DataLoader.create(photos, OPTIONS);
  for (let exit = 0; exit < 500; exit++) await peek(exit % 2 ? loader : reader);
  await Promise.all([loader.close(), reader.close()]);
  for (let count = 0; count < 100; count++) {
    const brief = await DataLoader.create(count % 2 ? numbers : photos, OPTIONS);
    await peek(brief);
    await brief.close();
  }
  for (let round = 0; round < 20; round++) await readEverything();
  for (let pass = 0; pass < 3; pass++) await new Promise((resolve) => setTimeout(resolve, 500, globalThis.gc()));
}
