// W7 in Node. It prints its rate, and the ms to its first batch. Usage: shards-node.mjs SHARDS stream|indexed [URL_TO_TELL_OF_THAT_BATCH]
import assert from "node:assert/strict";
import { DataLoader, channelsFirst, fromTar, normalize, randomFlip, randomResizedCrop } from "batchline";
import { check } from "./images-check.mjs";

const [shards, how, tell] = process.argv.slice(2);
const EPOCHS = 3;
const standardise = normalize({ scale: 1 / 255, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] });
let start = performance.now();
const photos = await fromTar(shards, how === "stream" ? { stream: true } : { preload: false });
const data = photos.transform("image", randomResizedCrop(224), randomFlip(), standardise, channelsFirst());
const loader = await DataLoader.create(data, { batchSize: 64, shuffle: true, workers: 2, borrow: true });
let [firstMs, samples] = [undefined, 0];
// The first epoch is a warm-up.
for (let epoch = 0; epoch <= EPOCHS; epoch++) {
  if (epoch === 1) [start, samples] = [performance.now(), 0];
  for await (const { fields, size } of loader) {
    check(fields.image.data);
    samples += size;
    if (firstMs !== undefined) continue;
    firstMs = performance.now() - start;
    if (tell) await fetch(tell);
  }
}
assert.equal(samples, EPOCHS * 2048);
console.log((1000 * samples) / (performance.now() - start), firstMs);
await loader.close();
