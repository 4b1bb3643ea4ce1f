// The recipe of MONAI's spleen tutorial, on brains of different voxel sizes. It learns to find the atlas's labels from
// patches, and writes its prediction for a scan on that scan's own grid.
// Usage: scans.mjs [SCAN [RESULT]]. The scans are in Debian's mricron-data.
import { writeFile } from "node:fs/promises";
import {
  DataLoader,
  GridAggregator,
  PatchQueue,
  cropForeground,
  gridPatches,
  randomAffine,
  reorient,
  resample,
  rescale,
  writeNifti,
} from "batchline";

const TEMPLATES = "/usr/share/mricron/templates";
const [scan = `${TEMPLATES}/inia19-t1-brain.nii.gz`, result = "prediction.nii.gz"] = process.argv.slice(2);
const subjects = [
  { t1: `${TEMPLATES}/ch2bet.nii.gz`, seg: `${TEMPLATES}/aal.nii.gz` }, // 1 mm
  { t1: `${TEMPLATES}/inia19-t1-brain.nii.gz`, seg: `${TEMPLATES}/inia19-NeuroMaps.nii.gz` }, // 0.5 mm
];

// The steps that move t1's voxels move those of seg too, by nearest neighbour.
const prepare = [
  rescale({ from: [0, 160] }),
  cropForeground({ margin: 4 }),
  reorient("RAS"),
  resample({ spacing: [1.5, 1.5, 2] }),
];
const queue = await PatchQueue.create(subjects, {
  patchSize: 16,
  maxLength: 64,
  samplesPerVolume: 32,
  transform: { t1: [...prepare, randomAffine({ degrees: 12, scale: [0.9, 1.1] })] },
  sampler: { label: "seg" },
  cache: true,
});

// This stands in for a network: it counts how often a voxel of each brightness has a label.
const BINS = 32;
const [labelled, seen] = [new Float64Array(BINS + 1), new Float64Array(BINS + 1)];
const loader = await DataLoader.create(queue, { batchSize: 8, seed: 1 });
for (let epoch = 0; epoch < 4; epoch++) {
  for await (const { fields } of loader) {
    for (let at = 0; at < fields.t1.data.length; at++) {
      const bin = Math.round(BINS * Number(fields.t1.data[at]));
      [labelled[bin], seen[bin]] = [
        (labelled[bin] ?? 0) + Number(Number(fields.seg.data[at]) > 0),
        (seen[bin] ?? 0) + 1,
      ];
    }
  }
}
console.log(`The cache had ${(100 * loader.stats().cacheHitRate).toFixed(0)}% of the subjects that were asked for`);
await loader.close();

/** @param {import("batchline").Tensor} patches */
function model({ data, shape: [count = 0, , ...size] }) {
  const [voxels, scores] = [data.length / count, new Float32Array(2 * data.length).fill(0.5)];
  for (let at = 0; at < data.length; at++) {
    const bin = Math.round(BINS * Number(data[at]));
    scores[at + (Math.floor(at / voxels) + 1) * voxels] = (labelled[bin] ?? 0) / (1 + (seen[bin] ?? 0));
  }
  return { data: scores, shape: [count, 2, ...size] };
}

const grid = await gridPatches({ t1: scan }, { patchSize: 24, patchOverlap: 4, transform: { t1: prepare } });
const aggregator = new GridAggregator(grid, { overlapMode: "average", reduce: "argmax" });
for await (const { fields } of await DataLoader.create(grid, { batchSize: 4 }))
  aggregator.add(model(fields.t1), fields.location);
const prediction = aggregator.result({ space: "original" });
await writeFile(result, await writeNifti(prediction, { gzip: true }));
console.log(`${result} has ${prediction.shape.slice(1).join(" × ")} voxels`);
