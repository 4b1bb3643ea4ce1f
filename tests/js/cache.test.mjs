import assert from "node:assert/strict";
import { test } from "node:test";
import {
  DataLoader,
  PatchQueue,
  fromArrays,
  fromSource,
  randomAffine,
  randomCrop,
  resize,
  writeNifti,
  zScore,
} from "batchline";
import { MODE, all, epoch, fails, range, source } from "../support/helpers.mjs";
import { subjects } from "../support/volumes.mjs";

const OPTIONS = { batchSize: 4, shuffle: true, seed: 2 };
const MODES = [{ workers: 0 }, { mode: "workers" }, ...(MODE === "threads" ? [{ mode: "threads" }] : [])];

const resized = async () => {
  const image = { data: Uint8Array.from(range(40 * 192), (at) => (at * at) % 251), shape: [40, 8, 8, 3] };
  return (await fromArrays({ image, label: range(40) })).transform("image", resize(32));
};

/** The fields of three epochs, and the hit rate after them. */
async function threeEpochs(data, options) {
  const [loader, batches] = [await DataLoader.create(data, { ...OPTIONS, ...options }), []];
  for (let round = 0; round < 3; round++) batches.push(...(await all(loader)).map(({ fields }) => fields));
  const { cacheHitRate } = loader.stats();
  await loader.close();
  return [batches, cacheHitRate];
}

test("a cache changes no byte, and serves later epochs in every mode", async () => {
  const data = await resized();
  const [expected, without] = await threeEpochs(data.transform("image", randomCrop(20)));
  assert.equal(without, 0);
  for (const mode of MODES) {
    const [batches, rate] = await threeEpochs(data.cache().transform("image", randomCrop(20)), mode);
    assert.deepEqual(batches, expected);
    assert.ok(rate > 0.5 && rate < 0.8, `${JSON.stringify(mode)}: ${rate}`);
  }
});

test("a cache that is full keeps what it has", async () => {
  const calls = [];
  const data = await fromSource(source(20, (index) => (calls.push(index), { x: new Uint8Array(10_000).fill(index) })));
  const cached = data.cache({ limit: 85_000 });
  const made = async (seed) => {
    const batches = await epoch(cached, { batchSize: 1, shuffle: true, seed });
    assert.ok(batches.every(({ fields, indices }) => fields.x.data.at(-1) === indices[0]));
    return calls.splice(0).sort((a, b) => a - b);
  };
  const [first, second, third] = [await made(1), await made(2), await made(3)];
  assert.deepEqual([first.length, second.length, third], [20, 12, second]);
});

test("code that changes a cached sample does not change the cache", async () => {
  const data = await fromSource(source(3, (index) => ({ x: Float32Array.of(index), about: { seen: [] } })));
  const changed = data.cache().map(({ x, about }) => ({ x: ((x.data ?? x)[0] += 10), seen: about.seen.push(1) }));
  const [batches] = await threeEpochs(changed, { shuffle: false });
  for (const { x, seen } of batches) assert.deepEqual([...x.data, ...seen.data], [10, 11, 12, 1, 1, 1]);
});

test("parts of a cached dataset find their own samples", async () => {
  const data = await resized();
  const part = (own) => own.subset([5, 3, 5, 39]);
  const [[expected], cached] = [await threeEpochs(part(data)), data.cache()];
  await epoch(cached);
  assert.deepEqual(await threeEpochs(part(cached)), [expected, 1]);
  assert.deepEqual((await threeEpochs(part(data).cache()))[0], expected);
});

test("a cache that would repeat random draws is refused", async () => {
  const data = await resized();
  await fails(() => data.transform("image", randomCrop(20)).cache(), "INVALID_OPTION", "follows a random step");
  const drawing = data.map((sample, { random }) => ({ ...sample, r: random() })).cache();
  await fails(epoch(drawing), "INVALID_OPTION", "a cache follows it");
});

test("a queue's cache keeps subjects as they are before their first random step", async () => {
  const files = await Promise.all(subjects(4, 8).map(async ({ t1 }) => ({ t1: await writeNifti(t1, { gzip: true }) })));
  const transform = { t1: [zScore(), randomAffine({ degrees: 20 })] };
  const queue = (cache) =>
    PatchQueue.create(files, { patchSize: 4, maxLength: 6, samplesPerVolume: 3, transform, cache });
  const [expected] = await threeEpochs(await queue(), { shuffle: undefined });
  for (const mode of MODES) {
    const [batches, rate] = await threeEpochs(await queue(true), { shuffle: undefined, ...mode });
    assert.deepEqual(batches, expected);
    assert.ok(rate > 0.3, `${JSON.stringify(mode)}: ${rate}`);
  }
});
