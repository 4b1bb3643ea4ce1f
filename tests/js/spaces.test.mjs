// Volumes whose grids differ, or change.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  DataLoader,
  GridAggregator,
  PatchQueue,
  cropForeground,
  cropOrPad,
  gridPatches,
  randomAffine,
  reorient,
  resample,
  writeNifti,
  zScore,
} from "batchline";
import { all, epoch, fails, range, take } from "../support/helpers.mjs";
import { address, rows, throughGrid, volume } from "../support/volumes.mjs";

const grid = (x, y = x, z = x) => [x, 0, 0, 0, 0, y, 0, 0, 0, 0, z, 0, 0, 0, 0, 1];
const SMALL = { patchSize: 3, maxLength: 8, samplesPerVolume: 4 };
const scan = (side, affine) => writeNifti(volume(side, address, { affine }));

test("a queue of unlike subjects is refused with both names and the step that mends it", async () => {
  for (const [affine, words, step] of [
    [grid(1, 1, 2.5), "add the step resample", resample({ spacing: 1 })],
    [grid(-1, 1, 1), "add the step reorient", reorient("RAS")],
  ]) {
    const given = [{ t1: await scan(6, grid(1)) }, { t1: await scan(7, grid(1.05)) }, { t1: await scan(6, affine) }];
    for (const own of [given, { length: 3, get: (at) => given[at] }]) {
      const run = async (more) => epoch(await PatchQueue.create(own, { ...SMALL, ...more }));
      const { message } = await fails(run(), "INVALID_DATA", words);
      assert.ok(
        ["subject 0", "subject 2", "allowMixedSpaces"].every((part) => message.includes(part)),
        message,
      );
      for (const more of [{ transform: { t1: step } }, { allowMixedSpaces: true }])
        assert.equal((await run(more)).length, 12);
    }
  }
});

test("neither allowMixedSpaces nor cache changes what a checkpoint opens", async () => {
  const given = [{ t1: await scan(6, grid(1)) }, { t1: await scan(7, grid(1)) }];
  const [first, second] = await Promise.all(
    [{}, { allowMixedSpaces: true, cache: true }].map(async (more) =>
      DataLoader.create(await PatchQueue.create(given, { ...SMALL, ...more })),
    ),
  );
  await take(first, 3);
  const checkpoint = first.save();
  for (const loader of [first, second]) loader.restore(checkpoint);
  const rest = rows(await all(second), "t1");
  assert.deepEqual([rest.length, rest], [5, rows(await all(first), "t1")]);
  await Promise.all([first.close(), second.close()]);
});

test("resample with like brings a mask from another grid", async () => {
  const t1 = volume(8, address, { affine: grid(1) });
  const seg = volume(5, (x, y, z) => x + 5 * y + 25 * z, { Type: Uint8Array, affine: grid(2.2) });
  await fails(throughGrid({ t1, seg }, {}, "seg"), "INVALID_DATA", "resample");
  const result = await throughGrid({ t1, seg }, { seg: resample({ like: "t1" }) }, "seg");
  const near = (place) => Math.round(place / 2.2);
  const expected = volume(8, (x, y, z) => near(x) + 5 * near(y) + 25 * near(z), { Type: Uint8Array });
  assert.deepEqual([result.data, [...result.affine]], [expected.data, grid(1)]);
});

test("a scan and its mask get one random affine, whichever of them it is given for", async () => {
  const inBox = (x, y, z) => Number(x > 3 && x < 14 && y > 5 && y < 11 && z > 2 && z < 9);
  const subject = { t1: volume(16, inBox), seg: volume(16, inBox, { Type: Uint8Array }) };
  const step = randomAffine({ degrees: 30, translate: 0.1, scale: [0.8, 1.2], interpolation: "nearest" });
  for (const transform of [{ t1: step }, { seg: step }]) {
    const queue = await PatchQueue.create([subject, subject], {
      patchSize: 16,
      maxLength: 1,
      samplesPerVolume: 1,
      transform,
    });
    const batches = await epoch(queue, { seed: 1 });
    assert.deepEqual(rows(batches, "t1"), rows(batches, "seg"));
    assert.notDeepEqual(...rows(batches, "seg"));
  }
});

test("a field that follows has its own steps where the leader has the same, and no guess is made", async () => {
  const [t1, liver] = [
    volume(4, address, { affine: grid(1) }),
    volume(4, (x) => x, { Type: Uint8Array, affine: grid(1) }),
  ];
  for (const steps of [
    [zScore(), cropOrPad(6)],
    [cropOrPad(6), zScore()],
  ]) {
    const after = (name) => throughGrid({ t1, t2: t1 }, { t1: steps, t2: zScore() }, name);
    assert.deepEqual(await after("t2"), await after("t1"));
  }
  const finer = (more) => resample({ spacing: 0.7, ...more });
  for (const [subject, transform, words] of [
    [{ t1, t2: t1 }, { t1: cropOrPad(6), t2: zScore() }, "its zScore could come before or after them"],
    [{ ct: t1, pet: t1 }, { ct: cropOrPad(6, { fill: -1000 }) }, '"pet" would get the fill'],
    [{ t1, ct_liver: liver }, { t1: finer() }, '"ct_liver" may be a scan'],
    [{ t1, liver }, { t1: finer({ interpolation: "bilinear" }) }, '"liver" may be a scan'],
    [{ target: t1 }, { target: finer() }, '"target" may be a scan'],
    [
      { t1, t2: t1, pet: t1 },
      { t2: resample({ like: "pet" }), pet: resample({ like: "t1" }) },
      "which is like another",
    ],
  ])
    await fails(gridPatches(subject, { patchSize: 2, transform }), "INVALID_OPTION", words);
  for (const given of [{ brain: liver }, { brain: t1, seg: liver }])
    assert.equal((await throughGrid(given, { brain: finer() }, "brain")).dtype, "float32");
  const kept = await throughGrid({ t1, liver }, { t1: finer(), liver: finer({ interpolation: "nearest" }) }, "liver");
  assert.deepEqual([kept.dtype, kept.shape], ["uint8", [1, 5, 5, 5]]);
  const subject = { pet: volume(3, address, { affine: grid(2) }), t1 };
  const back = await throughGrid(subject, { pet: [resample({ like: "t1" }), finer()] }, "pet", { space: "original" });
  assert.deepEqual([back.shape, [...back.affine]], [t1.shape, t1.affine]);
});

test("a result goes back through every step into the original space", async () => {
  const affine = [0, -1.8, 0.6, 4, 0, 0.6, 1.8, 5, 2, 0, 0, 6, 0, 0, 0, 1];
  const label = (x, y, z) => (x > 1 && x < 9 && y > 2 && z < 6 ? 1 + ((x + 2 * y + 3 * z) % 7) : 0);
  const seg = volume([10, 9, 8], label, { Type: Int32Array, affine });
  const transform = { seg: [reorient("RAS"), cropForeground(), resample({ spacing: 0.6 }), cropOrPad(26)] };
  assert.deepEqual((await throughGrid({ seg }, transform, "seg")).shape, [1, 26, 26, 26]);
  const back = await throughGrid({ seg }, transform, "seg", { space: "original" });
  assert.deepEqual([back.shape, back.data, [...back.affine]], [seg.shape, seg.data, affine]);
});

test("argmax is that of the blended scores, in whatever order the patches come", async () => {
  const patches = await gridPatches(
    { t1: volume([13, 9, 11], address) },
    { patchSize: 6, patchOverlap: 4, padding: 0 },
  );
  for (const overlapMode of ["crop", "average", "hann"]) {
    const [scores, best] = [{}, { reduce: "argmax" }].map(
      (more) => new GridAggregator(patches, { overlapMode, ...more }),
    );
    for (const { fields, indices } of await epoch(patches, { shuffle: true, seed: 4 })) {
      const data = Float32Array.from(range(3 * 216), (at) => Math.sin(at * at + 7 * indices[0]));
      for (const aggregator of [scores, best]) aggregator.add({ data, shape: [1, 3, 6, 6, 6] }, fields.location);
    }
    const [{ data }, voxels] = [scores.result(), 13 * 9 * 11];
    const highest = (at) =>
      range(3).reduce((own, next) => (data[next * voxels + at] > data[own * voxels + at] ? next : own));
    assert.deepEqual([...best.result().data], range(voxels).map(highest));
  }
});
