// In mode `workers`, workers write images straight into the buffers that the user gets.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, cast, concat, fromImages, fromTar, oneHot, randomCrop, randomFlip, resize } from "batchline";
import { png, tar } from "../support/formats.mjs";
import { all, epoch, fails, range, take } from "../support/helpers.mjs";

/** Every seventh file is damaged, and so are all that a batch of three has, once. */
async function images(side, damaged = (at) => at % 7 === 5 || (at >= 9 && at < 12)) {
  const file = async (at) => new File([damaged(at) ? "junk" : await png(2, 1, [at, 200 - at])], `${100 + at}/a.png`);
  const data = await fromImages(await Promise.all(range(20).map(file)));
  return data.transform("image", resize([side, side]), randomFlip(), cast("float32")).transform("label", oneHot(20));
}

async function outline(data, options) {
  const loader = await DataLoader.create(data, { maxSkipped: 40, seed: 3, ...options });
  const batches = [];
  for await (const batch of loader) {
    const sum = (data) => data.reduce((sum, value, at) => sum + value * ((at % 1009) + 1), 0);
    const fields = Object.entries(batch.fields).map(([name, { shape, data }]) => [name, shape, data.length, sum(data)]);
    batches.push([fields, [...batch.indices], batch.skipped.length]);
    batch.release();
  }
  await loader.close();
  return batches;
}

test("whole batches, joined pieces and skipped rows give what the caller's thread gives", async () => {
  // A batch of the larger images is joined by a worker.
  const [small, large] = [await images(5), await images(420)];
  const cases = [
    [small, { batchSize: 3 }],
    [small, { batchSize: 8, maxJobs: 1, shuffle: true }],
    [small, { batchSize: 4, repeats: 2 }],
    [small, { batchSize: 4, borrow: true }],
    [concat([small.subset([19, 0, 1]), small]), { batchSize: 6 }],
    [large, { batchSize: 7 }],
  ];
  for (const [data, options] of cases) {
    const expected = await outline(data, { ...options, workers: 0 });
    assert.deepEqual(await outline(data, { ...options, workers: 2, mode: "workers" }), expected);
  }
});

test("such batches count against the memory limit, and those that are kept stay as they were", async () => {
  const [data, bytes] = [await images(100, () => false), 2 * 100 * 100 * 3 * 4];
  const loader = await DataLoader.create(data, { batchSize: 2, workers: 2, mode: "workers", memoryLimit: 3 * bytes });
  const kept = await all(loader);
  await take(loader, 3);
  const { peakBytes } = loader.stats();
  await loader.close();
  assert.ok(peakBytes > 2 * bytes && peakBytes <= 3 * bytes, `${peakBytes}`);
  const least = ({ fields: { image } }) => Math.min(image.data[0], image.data[297]);
  assert.deepEqual(
    kept.map((batch) => [least(batch), batch.fields.image.data.buffer.byteLength]),
    range(10).map((at) => [2 * at, bytes]),
  );
});

test("with batches released, the buffers are reused", async () => {
  const loader = await DataLoader.create(await images(5, () => false), { batchSize: 4, workers: 2, mode: "workers" });
  for (let round = 0; round < 40; round++) for await (const batch of loader) batch.release();
  const { batches, allocations } = loader.stats();
  await loader.close();
  assert.ok(batches === 200 && allocations < 50, `${allocations}`);
});

test("fields that are cropped together are held against each other, wherever each is made", async () => {
  const square = (side) => png(side, side, new Uint8Array(side * side * 3));
  const shard = tar([
    ["s.a.png", await square(10)],
    ["s.b.png", await square(12)],
  ]);
  const cropped = (await fromTar(shard)).transform(["a.png", "b.png"], randomCrop(4));
  for (const heavy of ["a.png", "b.png", ["a.png", "b.png"]]) {
    for (const repeats of [1, 2]) {
      const loading = epoch(cropped.transform(heavy, resize(8)), { mode: "workers", workers: 1, repeats });
      await fails(loading, "INVALID_DATA", '"a.png" is [10, 10] and "b.png" is [12, 12]');
    }
  }
});
