import assert from "node:assert/strict";
import { test } from "node:test";
import { GridAggregator, gridPatches, readNifti, writeNifti, zScore } from "batchline";
import { epoch, fails, range, whole } from "../support/helpers.mjs";
import { address, volume } from "../support/volumes.mjs";

const AFFINE = [0, 2, 0, 1, -3, 0, 0, 2, 0, 0, 4, 3, 0, 0, 0, 1];

async function through(grid, options, model = ({ t1 }) => t1) {
  const aggregator = new GridAggregator(grid, options);
  for (const { fields } of await epoch(grid, { batchSize: 3, shuffle: true }))
    aggregator.add(model(fields), fields.location);
  return aggregator.result();
}

test("an identity model gives its input back, edges included, in every mode and any order", async () => {
  for (const [size, patchSize, patchOverlap] of [
    [
      [9, 8, 7],
      [4, 5, 7],
      [2, 4, 0],
    ],
    [5, 5, 4],
    [[13, 4, 6], 4, 0],
    [[11, 7, 3], 3, 2],
  ]) {
    for (const t1 of [
      volume(size, (x, y, z) => 255 - ((x * 31 + y * 7 + z) % 256), { Type: Uint8Array, affine: AFFINE }),
      volume(size, (x, y, z, channel) => Math.sin(address(x, y, z, channel)), { channels: 2, affine: AFFINE }),
    ]) {
      for (const padding of [undefined, 9, "edge", "reflect"]) {
        const grid = await gridPatches({ t1 }, { patchSize, patchOverlap, padding });
        for (const overlapMode of ["crop", "average", "hann"]) {
          const { data, shape, affine } = await through(grid, { overlapMode });
          assert.deepEqual([[...data], shape, [...affine]], [[...t1.data], t1.shape, AFFINE]);
        }
      }
    }
  }
});

test("padding is a value, the edge or the mirror image, and comes after the transform", async () => {
  const t1 = volume([1, 1, 3], (x, y, z) => z + 1);
  const line = async (options) => [
    ...(await whole(gridPatches({ t1 }, { patchSize: [1, 1, 7], patchOverlap: [0, 0, 4], ...options }))).t1.data,
  ];
  assert.deepEqual(await line({ padding: -5 }), [-5, -5, 1, 2, 3, -5, -5]);
  assert.deepEqual(await line({ padding: "edge" }), [1, 1, 1, 2, 3, 3, 3]);
  assert.deepEqual(await line({ padding: "reflect" }), [3, 2, 1, 2, 3, 2, 1]);
  assert.deepEqual(await line({ padding: 7, transform: { t1: zScore() } }), [7, 7, -1, 0, 1, 7, 7]);
  const bytes = volume(2, address, { Type: Uint8Array });
  await fails(gridPatches({ t1: bytes }, { patchSize: 2, padding: -1000 }), "INVALID_OPTION", "cannot hold");
});

test("where patches disagree, crop takes the nearer, average their mean and hann leans to the nearer", async () => {
  const grid = await gridPatches({ t1: volume([6, 1, 1], address) }, { patchSize: [4, 1, 1], patchOverlap: [2, 0, 0] });
  const startOfPatch = ({ t1, location }) => ({
    shape: t1.shape,
    data: t1.data.map((_, at) => location.data[6 * (at >> 2)]),
  });
  const line = async (overlapMode) =>
    Array.from((await through(grid, { overlapMode }, startOfPatch)).data, (value) => value.toFixed(3));
  assert.equal(String(await line("crop")), "0.000,0.000,0.000,2.000,2.000,2.000");
  assert.equal(String(await line("average")), "0.000,0.000,1.000,1.000,2.000,2.000");
  // The window is 0.345, 0.905, 0.905, 0.345.
  assert.equal(String(await line("hann")), "0.000,0.000,0.553,1.447,2.000,2.000");
});

test("argmax keeps only the labels", async () => {
  const label = (x, y, z) => (x + y * z) % 3;
  const t1 = volume(7, (x, y, z, channel) => (channel === label(x, y, z) ? -1 : -2), { channels: 3 });
  const grid = await gridPatches({ t1 }, { patchSize: 4, patchOverlap: 2 });
  for (const overlapMode of ["crop", "average", "hann"]) {
    const { data, shape } = await through(grid, { overlapMode, reduce: "argmax" });
    assert.deepEqual({ data, shape }, volume(7, label, { Type: Int32Array }));
  }
});

test("a patch that was never added, an output of another size and a foreign location are errors", async () => {
  const grid = await gridPatches({ t1: volume(4, address) }, { patchSize: 2 });
  const [aggregator, batches] = [new GridAggregator(grid), await epoch(grid)];
  const add = ({ fields }) => aggregator.add(fields.t1, fields.location);
  batches.slice(1).forEach(add);
  await fails(() => aggregator.result(), "STATE", "1 of the 8 patches were never added, such as that at [0, 0, 0]");
  const { t1, location } = batches[0].fields;
  await fails(() => aggregator.add({ ...t1, shape: [1, 1, 2, 4, 1] }, location), "INVALID_DATA", "then [2, 2, 2]");
  await fails(() => aggregator.add(t1, [1, 0, 0, 3, 2, 2]), "INVALID_DATA", "no patch at [1, 0, 0, 3, 2, 2]");
  aggregator.add({ data: new Float32Array(), shape: [0, 1, 2, 2, 2] }, []);
  add(batches[0]);
  assert.deepEqual(aggregator.result().data, volume(4, address).data);
});

test("a volume of any type and several channels survives NIfTI, plain and gzipped", async () => {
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

test("a NIfTI file that is cut anywhere is an error", async () => {
  for (const gzip of [false, true]) {
    const file = await writeNifti(volume(3, address), { gzip });
    for (const length of range(file.length))
      await fails(readNifti(file.slice(0, length)), "FORMAT", "the NIfTI file: ");
  }
});

test("infinities stay what they are, and spoil no other voxel", async () => {
  const t1 = volume([1, 1, 6], (x, y, z) => [-Infinity, 1, -Infinity, 2, 3, NaN][z]);
  const grid = await gridPatches(
    { t1 },
    { patchSize: [1, 1, 4], patchOverlap: [0, 0, 2], transform: { t1: zScore() } },
  );
  assert.equal(String((await through(grid, { overlapMode: "average" })).data), "-Infinity,-1,-Infinity,0,1,NaN");
});
