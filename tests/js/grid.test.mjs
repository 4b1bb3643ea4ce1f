import assert from "node:assert/strict";
import { test } from "node:test";
import { GridAggregator, gridPatches, readNifti, writeNifti } from "batchline";
import { epoch, fails } from "../support/helpers.mjs";
import { address, volume } from "../support/volumes.mjs";

const AFFINE = [0, 2, 0, 1, -3, 0, 0, 2, 0, 0, 4, 3, 0, 0, 0, 1];

async function through(grid, options) {
  const aggregator = new GridAggregator(grid, options);
  for (const { fields } of await epoch(grid, { batchSize: 3, shuffle: true }))
    aggregator.add(fields.t1, fields.location);
  return aggregator.result();
}

test("a volume in memory comes back through a grid and an aggregator, with its affine", async () => {
  const t1 = volume([5, 4, 3], (x, y, z, channel) => (channel === x % 2 ? 9 : z), {
    Type: Uint8Array,
    channels: 2,
    affine: AFFINE,
  });
  const grid = await gridPatches({ t1 }, { patchSize: 3, patchOverlap: 2, padding: "edge" });
  const { data, shape, affine } = await through(grid);
  assert.deepEqual([data, shape, [...affine]], [t1.data, t1.shape, AFFINE]);
  const labels = await through(grid, { overlapMode: "hann", reduce: "argmax" });
  assert.deepEqual(labels.data, volume([5, 4, 3], (x) => x % 2, { Type: Int32Array }).data);
});

test("an aggregator takes locations as a plain list too, and can go on after an error", async () => {
  const t1 = volume(2, address);
  const [aggregator, output] = [
    new GridAggregator(await gridPatches({ t1 }, { patchSize: 2 })),
    { ...t1, shape: [1, ...t1.shape] },
  ];
  await fails(() => aggregator.result(), "STATE", "never added");
  aggregator.add({ data: new Float32Array(), shape: [0, 1, 2, 2, 2] }, []);
  aggregator.add(output, [0, 0, 0, 2, 2, 2]);
  assert.deepEqual(aggregator.result().data, t1.data);
});

test("every typed array survives NIfTI, plain and gzipped", async () => {
  for (const [at, Type] of [
    Uint8Array,
    Int8Array,
    Uint16Array,
    Int16Array,
    Uint32Array,
    Int32Array,
    Float32Array,
    Float64Array,
  ].entries()) {
    const given = volume([2, 3, 4], address, { Type, channels: 1 + (at % 3), affine: Float64Array.from(AFFINE) });
    const { data, shape, affine } = await readNifti(await writeNifti(given, { gzip: at % 2 === 0 }));
    assert.deepEqual({ data, shape, affine }, given);
  }
});

test("an error has a name for a NIfTI file that is only bytes", async () => {
  await fails(readNifti(new Uint8Array(9)), "FORMAT", "the NIfTI file: ");
});
