// Trains a softmax classifier on a table that has text columns and missing cells.
// Usage: table.mjs FILE LABEL [TEXT_COLUMN...], such as: table.mjs penguins.csv species island sex
import { DataLoader, fromCsv, normalize } from "batchline";

const [file, label, ...categorical] = process.argv.slice(2);
if (!file || !label) throw new Error("usage: table.mjs FILE LABEL [TEXT_COLUMN...]");

const table = await fromCsv(file, { label, categorical, missing: "nan", types: { [label]: "string" } });
const [rawTrain, rawTest] = table.split([0.8, 0.2], { seed: 1 });
// The test rows have no say in the mean and the deviation. A missing cell becomes 0, which is that mean.
const standardise = normalize({ ...(await rawTrain.moments("x")), fill: 0 });
const [width, classes] = [table.features.length, table.classes.length];
const weights = table.classes.map(() => new Float32Array(width + 1));

/** @type {(x: Float32Array) => number[]} */
function predict(x) {
  const scores = weights.map((row) => x.reduce((sum, value, at) => sum + value * (row[at] ?? 0), row[width] ?? 0));
  const odds = scores.map((score) => Math.exp(score - Math.max(...scores)));
  const total = odds.reduce((sum, value) => sum + value);
  return odds.map((value) => value / total);
}

/** @type {(data: typeof table, epochs: number, each: (x: Float32Array, y: number) => void) => Promise<void>} */
async function visit(data, epochs, each) {
  const loader = await DataLoader.create(data.transform("x", standardise), { batchSize: 32, shuffle: true, seed: 7 });
  while (loader.epoch < epochs) {
    for await (const { fields, size } of loader) {
      const x = /** @type {Float32Array} */ (fields.x.data);
      for (let row = 0; row < size; row++) each(x.subarray(row * width, (row + 1) * width), Number(fields.y.data[row]));
    }
  }
  await loader.close();
}

await visit(rawTrain, 20, (x, y) => {
  const chances = predict(x);
  weights.forEach((row, at) => {
    const step = 0.02 * (Number(at === y) - (chances[at] ?? 0));
    row.set(row.map((weight, place) => weight + step * (x[place] ?? 1)));
  });
});

let right = 0;
await visit(rawTest, 1, (x, y) => {
  const chances = predict(x);
  right += Number(chances[y] === Math.max(...chances));
});
console.log(`${table.length} rows, ${classes} classes, and the features ${table.features.join(", ")}`);
console.log(`Test accuracy: ${((100 * right) / rawTest.length).toFixed(1)}%`);
