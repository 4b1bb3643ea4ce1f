import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, PatchQueue, cast, rescale, writeNifti, zScore } from "batchline";
import { epoch, fails, gate, patiently, pauseAfter, sleep, timesOutOn, until } from "../support/helpers.mjs";
import { address, rows, subjects, tally, volume } from "../support/volumes.mjs";

const SMALL = { patchSize: 2, maxLength: 8, samplesPerVolume: 4 };
const queue = (given, options) => PatchQueue.create(given, { ...SMALL, ...options });
const owners = (batches) => rows(batches, "subject").flat();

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

test("a subject's numSamples is its count, and no field", async () => {
  const counts = [1, 0, 9];
  const data = await queue(subjects(3).map((subject, at) => ({ ...subject, numSamples: counts[at] })));
  assert.deepEqual([data.length, tally(owners(await epoch(data)), 3)], [10, counts]);
});

test("patches follow the seed whatever the workers and the factor", async () => {
  const patches = async (workers, prefetchFillingSubjectFactor) =>
    rows(await epoch(queue(subjects(5), { prefetchFillingSubjectFactor }), { batchSize: 3, seed: 9, workers }), "t1");
  const expected = await patches(0, 1);
  assert.deepEqual([await patches(1, 0.1), await patches(3, 4)], [expected, expected]);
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

test("a queue takes a sampler, and one step or a list for each field", async () => {
  const t1 = volume([3, 1, 1], (x) => 10 * x);
  const options = { patchSize: 1, samplesPerVolume: 1, sampler: { label: "seg", probabilities: { 10: 1 } } };
  const transform = { t1: [rescale({ range: [0, 8] }), cast("int32")], t2: zScore() };
  const [{ fields }] = await epoch(queue([{ t1, t2: t1, seg: t1 }], { ...options, transform }));
  assert.deepEqual([fields.t1.data, fields.t2.data], [Int32Array.of(4), Float32Array.of(0)]);
});

test("a subject in memory that cannot work is named, from a list or on demand", async () => {
  const given = [...subjects(1), ...subjects(1, 1)];
  for (const source of [given, { length: 2, get: (at) => given[at] }]) {
    const error = await fails(epoch(queue(source)), "INVALID_DATA", "does not fit in its volume of [1, 1, 1]");
    assert.ok(error.message.includes("subject 1"), error.message);
  }
});

test("a refusal spells a queue's options as JavaScript does", async () => {
  await fails(queue(subjects(1), { maxLength: 0 }), "INVALID_OPTION", "maxLength: expected a whole number");
  await fails(queue(subjects(1), { samplesPerVolume: undefined }), "INVALID_OPTION", "needs samplesPerVolume");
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
