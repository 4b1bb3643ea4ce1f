// W3 in Node. It prints what images.cpp does. Usage: images-node.mjs FOLDER [scaled]
import { DataLoader, channelsFirst, fromImages, normalize, randomFlip, randomResizedCrop } from "batchline";
import { check } from "./images-check.mjs";

const standardise = normalize({ scale: 1 / 255, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] });
const data = (await fromImages(process.argv[2])).transform(
  "image",
  randomResizedCrop(224, { scaledDecoding: process.argv[3] === "scaled" }),
  randomFlip(),
  standardise,
  channelsFirst(),
);
const loader = await DataLoader.create(data, { batchSize: 64, shuffle: true, workers: 2, borrow: true });
let start;
for (const epoch of [0, 1]) {
  start = performance.now();
  for await (const { fields } of loader) {
    check(fields.image.data);
    if (epoch === 0 && loader.position === 1) console.log("first batch");
  }
}
console.log((1000 * data.length) / (performance.now() - start));
