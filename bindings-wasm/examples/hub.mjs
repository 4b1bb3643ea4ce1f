// Trains a perceptron on a data set of the Hub that has the columns image and label, while it streams in.
// Usage: hub.mjs FILES, such as: hub.mjs "hf://datasets/ylecun/mnist/mnist/train-*.parquet"
import { DataLoader, fromParquet, normalize, resize } from "batchline";

const [files] = process.argv.slice(2);
if (!files) throw new Error("usage: hub.mjs FILES");
const SIDE = 28;

/** @type {import("batchline").Dataset<Record<"image" | "label", import("batchline").Tensor>>} */
const pictures = await fromParquet(files, { columns: ["image", "label"], channels: 1, stream: true });
const data = pictures.transform("image", resize([SIDE, SIDE]), normalize({ scale: 1 / 255 }));
const loader = await DataLoader.create(data, { batchSize: 64, shuffle: true, seed: 1 });
const weights = pictures.classes.map(() => new Float32Array(SIDE * SIDE));

/**
 * Says whether it has guessed `label`, and learns from a wrong guess.
 * @type {(pixels: Float32Array, label: number) => boolean}
 */
function learn(pixels, label) {
  const scores = weights.map((own) => pixels.reduce((sum, value, at) => sum + value * (own[at] ?? 0), 0));
  const guess = scores.indexOf(Math.max(...scores));
  for (const [number, own] of weights.entries()) {
    const step = Number(number === label) - Number(number === guess);
    if (step) pixels.forEach((value, at) => (own[at] = (own[at] ?? 0) + step * value));
  }
  return guess === label;
}

while (loader.epoch < 3) {
  const { epoch } = loader;
  let [right, seen] = [0, 0];
  for await (const { fields, size } of loader) {
    for (let row = 0; row < size; row++, seen++) {
      const pixels = fields.image.data.subarray(row * SIDE * SIDE, (row + 1) * SIDE * SIDE);
      right += Number(learn(pixels, Number(fields.label.data[row])));
    }
  }
  console.log(`Epoch ${epoch}: it has guessed ${((100 * right) / seen).toFixed(1)}%`);
}
await loader.close();
