// Trains a softmax classifier on a zip of pictures whose labels are in a table, and writes its predictions by file name.
// Usage: classify.mjs PICTURES.zip LABELS.csv PREDICTIONS.csv, where the table has the columns file and label.
import { writeFileSync } from "node:fs";
import { DataLoader, fromCsv, fromImages, normalize, randomResizedCrop, resize } from "batchline";

const [archive, tableFile, output] = process.argv.slice(2);
if (!archive || !tableFile || !output) throw new Error("usage: classify.mjs PICTURES.zip LABELS.csv PREDICTIONS.csv");

// The data.
const table = await fromCsv(tableFile, { types: "string" });
const [files, kinds] = /** @type {[string[], string[]]} */ ([await table.column("file"), await table.column("label")]);
const labels = files.map((file, at) => [file, kinds[at] ?? ""]);
const pictures = await fromImages(archive, { labels, channels: 1 });
const [train, validation] = pictures.split([0.8, 0.2], { stratify: await pictures.column("label") });
const scale = normalize({ scale: 1 / 255 });
const augmented = train.transform("image", randomResizedCrop(20, { scale: [0.9, 1] }), scale);
const resized = validation.transform("image", resize([20, 20]), scale);
const trainLoader = await DataLoader.create(augmented, { batchSize: 64, shuffle: true, seed: 1 });
const validationLoader = await DataLoader.create(resized, { batchSize: 64 });

// The model.
const PIXELS = 20 * 20;
const weights = pictures.classes.map(() => new Float32Array(PIXELS + 1));

/** @type {(x: Float32Array) => number[]} */
function predict(x) {
  const scores = weights.map((row) => x.reduce((sum, value, at) => sum + value * (row[at] ?? 0), row[PIXELS] ?? 0));
  const odds = scores.map((score) => Math.exp(score - Math.max(...scores)));
  const total = odds.reduce((sum, value) => sum + value);
  return odds.map((value) => value / total);
}

while (trainLoader.epoch < 5) {
  for await (const { fields } of trainLoader) {
    for (const [row, label] of fields.label.data.entries()) {
      const x = fields.image.data.subarray(row * PIXELS, (row + 1) * PIXELS);
      for (const [at, chance] of predict(x).entries()) {
        const own = /** @type {Float32Array} */ (weights[at]);
        own.set(own.map((weight, place) => weight + 0.02 * (Number(at === label) - chance) * (x[place] ?? 1)));
      }
    }
  }
}

/** @type {(cell: string | undefined) => string} */
const quoted = (cell = "") => `"${cell.replaceAll('"', '""')}"`;
const lines = ["file,label"];
let right = 0;
for await (const { fields, indices } of validationLoader) {
  for (const [row, index] of indices.entries()) {
    const chances = predict(fields.image.data.subarray(row * PIXELS, (row + 1) * PIXELS));
    const label = chances.indexOf(Math.max(...chances));
    lines.push([validation.name(index), pictures.classes[label]].map(quoted).join());
    right += Number(label === fields.label.data[row]);
  }
}
writeFileSync(output, `${lines.join("\n")}\n`);
console.log(`Validation accuracy: ${((100 * right) / validation.length).toFixed(1)}%`);
