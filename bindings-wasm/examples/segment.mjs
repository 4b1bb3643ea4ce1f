// Cuts a scan into patches, passes them through a model, and writes the labels as NIfTI.
// Usage: segment.mjs [SCAN [RESULT]]. The default scan is in Debian's mricron-data.
import { writeFile } from "node:fs/promises";
import { DataLoader, GridAggregator, gridPatches, rescale, writeNifti } from "batchline";

const [scan = "/usr/share/mricron/templates/ch2bet.nii.gz", result = "tissues.nii.gz"] = process.argv.slice(2);
const TISSUES = { background: 0, fluid: 0.3, "grey matter": 0.68, "white matter": 0.92 };
const LEVELS = Object.values(TISSUES);

/**
 * Stands in for a network: each tissue scores by how near a voxel is to its usual brightness.
 * @param {import("batchline").Tensor<"float32">} patches
 */
function model({ data, shape: [count, , ...size] }) {
  const [voxels, scores] = [data.length / count, new Float32Array(data.length * LEVELS.length)];
  for (let plane = 0; plane < count * LEVELS.length; plane++) {
    const [from, level] = [Math.floor(plane / LEVELS.length) * voxels, LEVELS[plane % LEVELS.length]];
    for (let at = 0; at < voxels; at++) scores[plane * voxels + at] = -Math.abs(data[from + at] - level);
  }
  return { data: scores, shape: [count, LEVELS.length, ...size] };
}

const transform = { t1: rescale({ percentiles: [0, 99.5] }) };
const grid = await gridPatches({ t1: scan }, { patchSize: 64, patchOverlap: 8, padding: "reflect", transform });
const aggregator = new GridAggregator(grid, { overlapMode: "hann", reduce: "argmax" });
for await (const { fields } of await DataLoader.create(grid, { batchSize: 4, borrow: true })) {
  if (fields.t1.dtype !== "float32") throw new Error("rescale gives float32");
  aggregator.add(model(fields.t1), fields.location);
}
const labels = aggregator.result();
await writeFile(result, await writeNifti(labels, { gzip: true }));
console.log(`${grid.length} patches made ${result}, of ${labels.shape.slice(1).join(" × ")} voxels`);
console.log(
  `Its labels: ${Object.keys(TISSUES)
    .map((name, label) => `${label} ${name}`)
    .join(", ")}`,
);
