import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, PatchQueue, cast, randomFlip, rescale, writeNifti, zScore } from "batchline";
import {
  all,
  epoch,
  fails,
  gate,
  patiently,
  pauseAfter,
  range,
  sleep,
  sorted,
  take,
  timesOutOn,
  until,
} from "../support/helpers.mjs";
import { address, rows, subjects, tally, volume } from "../support/volumes.mjs";

const SMALL = { patchSize: 2, maxLength: 8, samplesPerVolume: 4 };
const queue = (given, options) => PatchQueue.create(given, { ...SMALL, ...options });
const owners = (batches) => rows(batches, "subject").flat();
const draws = (subject, samplesPerVolume, options) =>
  epoch(queue([subject], { samplesPerVolume, maxLength: 1000, ...options }), { batchSize: 1000, seed: 1 });

test("a patch holds the voxels of its location and subject, from files and from memory", async () => {
  const inMemory = subjects(3, [7, 5, 6]);
  const files = await Promise.all(inMemory.map(async ({ t1 }, at) => ({ t1: await writeNifti(t1, { gzip: at > 0 }) })));
  for (const given of [inMemory, files, { length: 3, get: async (at) => files[at] }]) {
    const batches = await epoch(queue(given, { patchSize: [3, 2, 4] }), { batchSize: 5 });
    assert.deepEqual(batches[0].fields.t1.shape, [5, 1, 3, 2, 4]);
    const expected = rows(batches, "location").map(([x, y, z, ...ends], row) => {
      assert.deepEqual(ends, [x + 3, y + 2, z + 4]);
      return [...volume([3, 2, 4], (i, j, k) => address(x + i, y + j, z + k, owners(batches)[row])).data];
    });
    assert.deepEqual([expected.length, rows(batches, "t1")], [12, expected]);
  }
});

test("uniform starts reach from 0 to the size less the patch, all alike", async () => {
  const starts = rows(await draws(subjects(1, [5, 2, 3])[0], 8000), "location");
  for (const [axis, places] of [4, 1, 2].entries()) {
    const counts = tally(
      starts.map((start) => start[axis]),
      places,
    );
    assert.ok(
      counts.length === places && counts.every((count) => Math.abs((count * places) / 8000 - 1) < 0.08),
      String(counts),
    );
  }
});

test("labels asked 50:50 come 50:50, however rare one is; with no shares, all labelled voxels are alike", async () => {
  const seg = volume(12, (x, y, z) => (x === 5 && y === 5 && z < 8 ? 1 : x > 7 ? 2 : 0), { Type: Uint8Array });
  const centres = async (sampler) =>
    tally(
      rows(await draws({ seg }, 10_000, { patchSize: 3, sampler }), "seg").map((patch) => patch[13]),
      3,
    );
  const [background, rare] = await centres({ label: "seg", probabilities: { 0: 1, 1: 1 } });
  assert.ok(background + rare === 10_000 && Math.abs(rare - 5000) < 200, String(rare));
  // 7 voxels of label 1 can be centres, and 300 of label 2.
  const alike = await centres({ label: "seg" });
  assert.ok(alike[0] === 0 && Math.abs(alike[1] - (10_000 * 7) / 307) < 60, String(alike));
});

test("weights draw centres in proportion, and never one whose patch would not fit", async () => {
  const weight = (x, y, z) => ({ "2,2,2": 1, "4,3,2": 3, "1,2,2": 99, "5,2,2": 99 })[[x, y, z]] ?? 0;
  const starts = rows(
    await draws({ map: volume(6, weight) }, 4000, { patchSize: 4, sampler: { weights: "map" } }),
    "location",
  );
  const near = starts.filter((start) => String(start) === "0,0,0,4,4,4").length;
  assert.equal(starts.filter((start) => String(start) === "2,1,0,6,5,4").length, 4000 - near);
  assert.ok(Math.abs(near - 1000) < 100, String(near));
});

test("a map that cannot be drawn from is an error that names the subject and says why", async () => {
  const corner = (x, y, z) => Number(x + y + z === 0);
  for (const [value, sampler, words] of [
    [corner, { label: "map" }, '"map" has nothing to draw, or has it only so near the edge'],
    [corner, { label: "map", probabilities: { 0: 1, 1: 1 } }, '"map" has the label 1 only so near the edge'],
    [() => 0, { weights: "map" }, '"map" has nothing to draw'],
    [(x) => x - 3, { weights: "map" }, '"map" has the weight -2'],
    [() => NaN, { weights: "map" }, '"map" has the weight NaN'],
  ]) {
    const given = [{ map: volume(6, () => 1) }, { map: volume(6, value) }];
    const error = await fails(epoch(queue(given, { patchSize: 3, sampler })), "INVALID_DATA", words);
    assert.ok(error.message.includes("subject 1"), error.message);
  }
});

test("every epoch has exactly each subject's count, also where the queue is shorter than that", async () => {
  for (const [counts, maxLength] of [
    [[1, 0, 50], 8],
    [[30, 30, 30, 30], 50],
    [[8, 8], 1],
  ]) {
    const given = subjects(counts.length).map((subject, at) => ({ ...subject, numSamples: counts[at] }));
    const data = await queue(given, { maxLength });
    const loader = await DataLoader.create(data, { batchSize: 7 });
    assert.equal(
      data.length,
      counts.reduce((a, b) => a + b),
    );
    for (let round = 0; round < 3; round++) assert.deepEqual(tally(owners(await all(loader)), counts.length), counts);
    await loader.close();
  }
});

test("the two switches shuffle the subjects, and the patches within a filling", async () => {
  const order = async (shuffleSubjects, shufflePatches) =>
    owners(await epoch(queue(subjects(6), { shuffleSubjects, shufflePatches }), { seed: 3 }));
  const [neither, patches, whole] = [await order(false, false), await order(false, true), await order(true, false)];
  assert.deepEqual(
    neither,
    range(24).map((at) => at >> 2),
  );
  assert.deepEqual(
    [0, 8, 16].flatMap((start) => sorted(patches.slice(start, start + 8))),
    neither,
  );
  assert.deepEqual(
    whole,
    range(24).map((at) => whole[at & ~3]),
  );
  assert.notDeepEqual(patches, neither);
  assert.notDeepEqual(whole, neither);
});

test("patches follow the seed whatever the workers and the factor, differ by epoch, and resume from every place", async () => {
  const [data, options] = [await queue(subjects(5)), { batchSize: 3, seed: 9 }];
  const loader = await DataLoader.create(data, options);
  const [first, second] = [rows(await all(loader), "t1"), rows(await all(loader), "t1")];
  assert.notDeepEqual(sorted(first.flat()), sorted(second.flat()));
  for (const [workers, prefetchFillingSubjectFactor] of [
    [0, 1],
    [1, 0.1],
    [3, 4],
  ]) {
    assert.deepEqual(
      rows(await epoch(queue(subjects(5), { prefetchFillingSubjectFactor }), { ...options, workers }), "t1"),
      first,
    );
  }
  for (let taken = 1; taken < 7; taken++) {
    loader.epoch = 0;
    await take(loader, taken);
    const resumed = await DataLoader.create(data, { batchSize: 3 });
    resumed.restore(loader.save());
    assert.deepEqual(rows([...(await all(resumed)), ...(await all(resumed))], "t1"), [
      ...first.slice(3 * taken),
      ...second,
    ]);
    await resumed.close();
  }
});

test("ranks take equal steps, and between them each patch once", async () => {
  const [data, seen] = [await queue(subjects(5)), []];
  await fails(DataLoader.create(data, { worldSize: 3 }), "INVALID_OPTION", "seed");
  for (const rank of range(3)) {
    const batches = await epoch(data, { batchSize: 2, seed: 4, rank, worldSize: 3 });
    assert.equal(batches.length, 4);
    seen.push(...batches.flatMap((batch) => rows([batch], "t1").slice(0, batch.valid)));
  }
  assert.deepEqual(
    seen.map(String).sort(),
    rows(await epoch(data, { seed: 4 }), "t1")
      .map(String)
      .sort(),
  );
});

test("the next filling loads while this one is consumed, as far as the factor says and whatever the workers", async () => {
  for (const [factor, workers, ahead] of [
    [0.5, 1, 2],
    [1, 1, 4],
    [1, 3, 4],
    [2, 1, 8],
  ]) {
    const [asked, [subject]] = [new Set(), subjects(1)];
    const get = (at) => (asked.add(at), subject);
    const data = await queue(
      { length: 40, get },
      { maxLength: 16, prefetchFillingSubjectFactor: factor, shuffleSubjects: false },
    );
    const loader = await DataLoader.create(data, { workers, maxJobs: 2 });
    await pauseAfter(loader, 1);
    await until(() => asked.size >= 4 + ahead);
    await sleep(20);
    assert.deepEqual([data.prefetchSubjects, asked.size], [ahead, 4 + ahead]);
    await loader.close();
  }
});

test("a subject that never comes is named by the timeout, and nothing is lost", async () => {
  const [late, given] = [gate(), subjects(2)];
  const data = await queue({ length: 2, get: async (at) => (at === 1 && (await late.opened), given[at]) });
  const loader = await DataLoader.create(data, { timeout: 300 });
  const early = await timesOutOn(loader, "subject 1");
  late.open();
  assert.deepEqual(tally(owners(await patiently(loader, early)), 2), [4, 4]);
});

test("an image and its label map are flipped together", async () => {
  const subject = { t1: volume(3, address), seg: volume(3, address, { Type: Int32Array }) };
  const transform = { t1: [randomFlip({ axes: [1, 2, 3] }), cast("int32")] };
  const batches = await epoch(queue(Array(64).fill(subject), { patchSize: 3, samplesPerVolume: 1, transform }), {
    batchSize: 64,
    seed: 2,
  });
  assert.deepEqual(rows(batches, "t1"), rows(batches, "seg"));
  assert.equal(new Set(rows(batches, "seg").map(String)).size, 8);
});

test("zScore and rescale go by the whole volume, not by the patch", async () => {
  const t1 = volume([101, 1, 1], (x) => x, { Type: Uint8Array });
  for (const [step, expected] of [
    [zScore(), (x) => (x - 50) / Math.sqrt((101 * 102) / 12)],
    [rescale(), (x) => x / 100],
    [
      rescale({ percentiles: [10, 60.5], range: [-1, 1] }),
      (x) => (2 * (Math.min(Math.max(x, 10), 60.5) - 10)) / 50.5 - 1,
    ],
  ]) {
    const batches = await draws({ t1 }, 300, { patchSize: 1, transform: { t1: step } });
    const [values, starts] = [rows(batches, "t1"), rows(batches, "location")];
    assert.ok(values.every(([value], row) => Math.abs(value - expected(starts[row][0])) < 1e-6));
  }
});

test("a subject that cannot work is named, whether its header or its voxels show it", async () => {
  const [good, moved] = [volume(6, address), [1, 0, 0, 5, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]];
  const file = (value, gzip) => writeNifti(value, { gzip });
  for (const [seg, t1, code, words] of [
    [volume([6, 6, 5], address), good, "INVALID_DATA", '"seg" has the size [6, 6, 5], but "t1" has [6, 6, 6]'],
    [await file({ ...good, affine: moved }), await file(good), "INVALID_DATA", "different affines"],
    [
      volume(1, address),
      volume(1, address),
      "INVALID_DATA",
      "a patch of [2, 2, 2] does not fit in its volume of [1, 1, 1]",
    ],
    [(await file(good)).slice(0, -1), good, "FORMAT", "cut short"],
    [(await file(good, true)).slice(0, -3), good, "FORMAT", "cut short"],
  ]) {
    const given = [
      { t1: good, seg: good },
      { t1, seg },
    ];
    for (const source of [given, { length: 2, get: (at) => given[at] }]) {
      const error = await fails(epoch(queue(source)), code, words);
      assert.ok(error.message.includes("subject 1"), error.message);
    }
  }
});

test("options that cannot work are refused at once", async () => {
  for (const [options, words] of [
    [{ maxLength: 0 }, "maxLength: expected a whole number"],
    [{ samplesPerVolume: undefined }, "needs samplesPerVolume"],
    [{ patchSize: [2, 2] }, "one whole number, or 3"],
    [{ prefetchFillingSubjectFactor: 0 }, "prefetchFillingSubjectFactor: expected a number above 0"],
    [{ sampler: { label: "seg" } }, 'sampler names "seg"'],
    [{ sampler: { label: "t1", probabilities: { 1: -1 } } }, "negative"],
    [{ transform: { t1: randomFlip({ axes: [0] }) } }, "axis 0 is its channels"],
  ]) {
    await fails(queue(subjects(1), options), "INVALID_OPTION", words);
  }
  await fails(queue([]), "INVALID_OPTION", "at least 1");
  await fails(epoch(queue(subjects(4)), { memoryLimit: 500 }), "MEMORY", "memoryLimit is 500");
});

test("subjects that are made on demand may reuse their memory, and state their counts only beforehand", async () => {
  const t1 = volume(2, () => 0);
  const batches = await epoch(queue({ length: 6, get: (at) => (t1.data.fill(at), { t1 }) }), { batchSize: 4 });
  assert.deepEqual(
    rows(batches, "t1").map(([value]) => value),
    owners(batches),
  );
  const late = { length: 2, get: (at) => ({ t1, numSamples: at === 1 ? 9 : undefined }) };
  await fails(epoch(queue(late)), "INVALID_OPTION", "the numSamples of subject 1: expected a place in the list");
  await fails(queue({ ...late, numSamples: [1] }), "INVALID_OPTION", "a place for each subject");
});

test("subjects that were saved in different types give one that holds them all, but must have equal channels", async () => {
  const of = (...types) => types.map((Type) => ({ t1: volume(2, () => 7, { Type }) }));
  for (const [given, dtype] of [
    [of(Uint8Array, Int16Array), "int32"],
    [of(Int16Array, Float32Array), "float32"],
    [of(Int32Array, Float32Array), "float64"],
  ]) {
    const [{ fields }] = await epoch(queue(given), { batchSize: 8 });
    assert.deepEqual([fields.t1.dtype, [...new Set(fields.t1.data)]], [dtype, [7]]);
  }
  await fails(
    queue([...of(Uint8Array), { t1: volume(2, address, { channels: 3 }) }]),
    "INVALID_DATA",
    'subject 1: "t1" has 3 channels',
  );
});

test("prefetchSubjects is not rounded up by a float's error", async () => {
  assert.equal(
    (await queue(subjects(1), { prefetchFillingSubjectFactor: 1.1, maxLength: 100, samplesPerVolume: 10 }))
      .prefetchSubjects,
    11,
  );
});
