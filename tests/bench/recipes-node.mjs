// What recipes.cpp does, in Node. Usage: recipes-node.mjs WORKLOAD FILE...
import assert from "node:assert/strict";
import {
  DataLoader,
  PatchQueue,
  centerCrop,
  channelsFirst,
  fromImages,
  mixUp,
  normalize,
  randomAffine,
  randomCrop,
  randomErasing,
  randomFlip,
  randomResizedCrop,
  reorient,
  resample,
  resize,
  trivialAugment,
  zScore,
} from "batchline";

const [workload, ...files] = process.argv.slice(2);
const standardise = normalize({ scale: 1 / 255, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] });
const labelled = (folder) =>
  fromImages(folder, { labels: Array.from({ length: 2048 }, (_, at) => [String(at).padStart(4, "0"), at % 1000]) });

const WORKLOADS = {
  augment: async () => [
    (await labelled(files[0]))
      .transform(
        "image",
        randomResizedCrop(224),
        randomFlip(),
        trivialAugment(),
        standardise,
        channelsFirst(),
        randomErasing(),
      )
      .transformBatch(["image", "label"], mixUp({ classes: 1000 })),
    { batchSize: 64, shuffle: true },
    ({ image, label }) =>
      Math.abs(image.data[22500]) < 3 && Math.abs(label.data.subarray(0, 1000).reduce((a, b) => a + b) - 1) < 1e-5,
  ],
  cached: async () => [
    (await fromImages(files[0]))
      .transform("image", resize(256), centerCrop(256))
      .cache()
      .transform("image", randomCrop(224), randomFlip()),
    { batchSize: 64, shuffle: true },
    ({ image }) => image.shape[1] === 224 && image.data.some((level) => level > 0),
  ],
  scans: async () => {
    const subjects = files.flatMap((t1, at) => (at % 2 ? [] : [{ t1, seg: files[at + 1] }]));
    const transform = { t1: [reorient("RAS"), resample({ spacing: 1.25 }), zScore()] };
    const sampler = { label: "seg", probabilities: { 0: 1, 82: 1 } };
    const queue = await PatchQueue.create(subjects, {
      patchSize: 48,
      maxLength: 32,
      samplesPerVolume: 8,
      transform,
      sampler,
      cache: true,
    });
    return [
      queue.transform(["t1", "seg"], randomAffine({ degrees: 12, scale: [0.9, 1.1] })),
      { batchSize: 8 },
      ({ t1 }) => t1.data.length === 8 * 48 ** 3 && Math.abs(t1.data[56472]) < 9,
    ];
  },
};

let start = performance.now();
const [data, options, isRight] = await WORKLOADS[workload]();
const loader = await DataLoader.create(data, { ...options, workers: 2, borrow: true });
for (let epoch = 0; epoch < (workload === "augment" ? 2 : 4); epoch++) {
  for await (const { fields } of loader) assert.ok(isRight(fields));
  console.log((1000 * data.length) / (performance.now() - start));
  start = performance.now();
}
await loader.close();
