// Learns to segment pictures from two folders, by the mean colour of each label. The masks may have a palette.
// Usage: masks.mjs IMAGES MASKS
import { DataLoader, centerCrop, fromImages, normalize, randomFlip, randomResizedCrop, resize } from "batchline";

const [image, mask] = process.argv.slice(2);
if (!image || !mask) throw new Error("usage: masks.mjs IMAGES MASKS");

const [train, test] = (await fromImages({ image, mask })).split([0.8, 0.2]);
// Both fields get the same crop and flip. The mask's labels are neither blended nor normalised.
const scale = normalize({ scale: 1 / 255 });
const augmented = train.transform(["image", "mask"], randomResizedCrop(64), randomFlip(), scale);
const centred = test.transform(["image", "mask"], resize(64), centerCrop(64), scale);

/** @type {(data: typeof centred, each: (colour: Float32Array, label: number) => void) => Promise<void>} */
async function forEachPixel(data, each) {
  const loader = await DataLoader.create(data, { batchSize: 16, shuffle: true, seed: 1 });
  for await (const { fields } of loader) {
    fields.mask.data.forEach((label, at) => each(fields.image.data.subarray(3 * at, 3 * at + 3), label));
  }
  await loader.close();
}

/** @type {Map<number, { mean: number[], count: number }>} */
const labels = new Map();
await forEachPixel(augmented, (colour, label) => {
  const { mean, count } = labels.get(label) ?? { mean: [0, 0, 0], count: 0 };
  labels.set(label, {
    mean: mean.map((level, at) => level + ((colour[at] ?? 0) - level) / (count + 1)),
    count: count + 1,
  });
});

let [right, total] = [0, 0];
await forEachPixel(centred, (colour, label) => {
  /** @type {(own: { mean: number[] } | undefined) => number} */
  const distance = (own) => Math.hypot(...(own?.mean.map((level, at) => level - (colour[at] ?? 0)) ?? [Infinity]));
  right += Number([...labels.values()].every((other) => distance(labels.get(label)) <= distance(other)));
  total += 1;
});
console.log(`Labels: ${[...labels.keys()].sort((a, b) => a - b).join(" ")}`);
console.log(`Pixel accuracy: ${((100 * right) / total).toFixed(1)}%`);
