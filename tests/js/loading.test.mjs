import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, fromArrays } from "batchline";
import { MODE, all, epoch, fails, numbers, order, range, sorted, source, take } from "../support/helpers.mjs";

test("every sample comes once an epoch, in a new order each time", async () => {
  const loader = await DataLoader.create(await numbers(100), { batchSize: 16, shuffle: true });
  const orders = [await order(loader), await order(loader), await order(loader)];
  for (const one of orders) assert.deepEqual(sorted(one), range(100));
  assert.equal(new Set(orders.map(String)).size, 3);
  assert.deepEqual([loader.length, loader.epoch, loader.position], [7, 3, 0]);
  loader.epoch = 2;
  assert.deepEqual(await order(loader), orders[2]);
  const again = await DataLoader.create(await numbers(100), { batchSize: 9, shuffle: true, seed: loader.options.seed });
  assert.deepEqual(await order(again), orders[0]);
});

test("a batch says what it holds", async () => {
  const x = { data: Int16Array.from(range(12)), shape: [3, 2, 2] };
  const [, batch] = await epoch(fromArrays({ x, y: [7, 8, 9] }), { batchSize: 2 });
  assert.deepEqual(
    { ...batch },
    {
      fields: {
        x: { data: Int16Array.of(8, 9, 10, 11), shape: [1, 2, 2], dtype: "int16" },
        y: { data: Float64Array.of(9), shape: [1], dtype: "float64" },
      },
      indices: Float64Array.of(2),
      size: 1,
      valid: 1,
      epoch: 0,
      skipped: [],
    },
  );
  assert.ok(batch.fields.x.data.buffer instanceof ArrayBuffer && batch.fields.x.data.buffer.byteLength === 8);
});

test("every dtype passes through unchanged", async () => {
  const types = { bool: Uint8Array, float16: Uint16Array, float32: Float32Array, float64: Float64Array };
  Object.assign(types, { uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array });
  Object.assign(types, { int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array });
  const field = ([dtype, Type]) => [dtype, { data: Type.from(["1", "0"]), shape: [2], dtype }];
  const fields = Object.fromEntries(Object.entries(types).map(field));
  assert.deepEqual((await epoch(fromArrays(fields), { batchSize: 2 }))[0].fields, fields);
});

test("options are resolved", async () => {
  const { options } = await DataLoader.create(await numbers(4), { workers: 3, seed: 5, timeout: 2.5 });
  assert.deepEqual(options, {
    ...{ batchSize: 1, workers: 3, maxJobs: 6, timeout: 2.5, enforceOrdering: true, dropLast: false, bufferSize: 0 },
    ...{ epochSize: undefined, repeats: 1, shuffle: false, sampler: undefined, seed: 5, rank: 0, worldSize: 1 },
    ...{
      pad: undefined,
      memoryLimit: 2 ** 30,
      maxSkipped: 0,
      borrow: false,
      unevenRanks: false,
      allowDuplicates: true,
    },
  });
  assert.equal((await DataLoader.create(source(4))).options.maxJobs, 2);
  assert.equal((await DataLoader.create(await numbers(4))).mode, MODE);
  assert.equal((await DataLoader.create(await numbers(4), { mode: "inline" })).mode, "inline");
});

test("a bad option is refused with its name and what it takes", async () => {
  const cases = [
    [{ batch_size: 4 }, 'no option "batch_size": it is spelt batchSize'],
    [{ prefetch: 4 }, "its options are batchSize, workers"],
    [{ batchSize: "4" }, 'batchSize: expected a whole number from 0 to 2^53 − 1, got "4"'],
    [{ batchSize: 1.5 }, "got 1.5"],
    [{ batchSize: 0 }, "batchSize: expected a whole number from 1"],
    [{ workers: -1 }, 'workers: expected a whole number, or "auto", got -1'],
    [{ workers: 1e6 }, "workers: expected a whole number from 0 to 1024"],
    [{ workers: 4, maxJobs: 0 }, "maxJobs is 0, but 4 workers need at least 1 (leave it unset for 8)"],
    [{ workers: 0, timeout: 5 }, "timeout needs workers"],
    [{ timeout: NaN }, "timeout: expected a time in milliseconds, got NaN"],
    [{ shuffle: 1 }, "shuffle: expected true or false, got 1"],
    [{ seed: null }, "got null"],
    [{ shuffle: true, worldSize: 2 }, "seed is required when worldSize is 2"],
    [{ sampler: [0, 0.5] }, "sampler[1]: expected a whole number"],
    [{ sampler: { weights: [1, 1, 1, 1], replace: false } }, 'no option "replace"'],
    [{ pad: ["batch_size"] }, 'pad names "batch_size"'],
    [{ mode: "inline", workers: 2 }, "has no workers"],
    [{ mode: "threads", workers: 0 }, 'mode is "threads", which needs'],
    [{ borrow: true, collate: () => ({}) }, "borrow does not apply"],
    [32, "options: expected an object, got 32"],
  ];
  for (const [options, words] of cases) await fails(epoch(numbers(4), options), "INVALID_OPTION", words);
  await fails(DataLoader.create(numbers(4)), "INVALID_OPTION", "a Promise (await it)");
});

test("arrays that cannot be a dataset are refused", async () => {
  const cases = [
    [{ x: [1, 2], y: [1] }, '"x" has 2 samples, but "y" has 1'],
    [{ x: { data: [1, 2, 3], shape: [2, 2] } }, "needs 4 values, but its data has 3"],
    [{ x: { data: [1], shape: [] } }, '"x" is a scalar'],
    [{ x: { data: new Int8Array(1), dtype: "uint8" } }, 'the dtype "uint8", but its data is an Int8Array'],
    [{ x: [1, "2"] }, '"x"[1]: expected a number, got "2"'],
    [{}, "at least one field"],
  ];
  for (const [arrays, words] of cases) await fails(fromArrays(arrays), "INVALID_DATA", words);
});

test("samplers choose the indices, and ranks share them", async () => {
  const draw = async (options) => order(await DataLoader.create(await numbers(4), { seed: 1, ...options }));
  assert.deepEqual(await draw({ sampler: Uint8Array.of(3, 3, 0) }), [3, 3, 0]);
  assert.deepEqual(await draw({ sampler: [3, 2, 0], rank: 1, worldSize: 2 }), [2, 3]);
  assert.deepEqual(await draw({ sampler: { weights: [0, 0, 1, 0], count: 3 } }), [2, 2, 2]);
  assert.deepEqual(sorted(await draw({ sampler: { weights: [1, 0, 9, 1], replacement: false } })), [0, 2, 3]);
  for (const balance of [[5, 5, 5, -1], ["a", "a", "a", "b"], BigInt64Array.of(0n, 0n, 0n, 1n)]) {
    const rare = (await draw({ sampler: { balance, count: 2000 }, batchSize: 500 })).filter((i) => i === 3);
    assert.ok(Math.abs(rare.length - 1000) < 80);
  }
});

test("a checkpoint from every position gives the same tail, and a whole next epoch", async () => {
  const create = async (seed) => DataLoader.create(await numbers(23), { batchSize: 4, shuffle: true, seed });
  const whole = await create(3);
  const [first, second] = [await order(whole), await order(whole)];
  for (const step of range(7)) {
    const [saved, resumed] = [await create(3), await create(undefined)];
    await take(saved, step);
    await saved.close();
    resumed.restore(saved.save());
    if (step < 6) assert.deepEqual(await order(resumed), first.slice(4 * step));
    assert.deepEqual([await order(resumed), resumed.options.seed], [second, 3]);
  }
  await fails(() => whole.restore(whole.save().slice(1)), "CHECKPOINT", "not a batchline checkpoint");
  await fails(() => whole.restore("BLCK"), "INVALID_OPTION", "the bytes that save() gave");
});

test("after a break the next iteration is the next epoch, but ranks must say so", async () => {
  const loader = await DataLoader.create(await numbers(6));
  await take(loader, 2);
  assert.deepEqual([loader.epoch, loader.position], [0, 2]);
  assert.deepEqual(
    (await all(loader)).map((batch) => batch.epoch),
    [1, 1, 1, 1, 1, 1],
  );
  const rank = await DataLoader.create(await numbers(6), { worldSize: 2 });
  await take(rank, 1);
  await fails(order(rank), "STATE", "set the epoch");
  rank.epoch = 1;
  assert.deepEqual(await order(rank), [0, 2, 4]);
});

test("an iteration begins at its first next, and ends the one before", async () => {
  const loader = await DataLoader.create(await numbers(6));
  const [older, newer] = [loader[Symbol.asyncIterator](), loader[Symbol.asyncIterator]()];
  const results = await Promise.all([older.next(), older.next(), older.next()]);
  assert.deepEqual(
    results.map(({ value }) => value.indices[0]),
    [0, 1, 2],
  );
  assert.equal((await newer.next()).value.epoch, 1);
  await fails(older.next(), "STATE", "a newer iteration");
});

test("stats show the totals, the ring and a verdict", async () => {
  const loader = await DataLoader.create(await numbers(40), { batchSize: 4, workers: 2, maxJobs: 3 });
  assert.deepEqual([loader.stats().bottleneck, loader.stats().slots], ["unknown", ["free", "free", "free"]]);
  await all(loader);
  const stats = loader.stats();
  assert.deepEqual([stats.batches, stats.samples, stats.peakBytes, stats.maxJobs], [10, 40, 96, 3]);
  assert.equal(stats.workers.length, MODE === "threads" ? 2 : 0);
  assert.ok(/^The (loader|model) is the bottleneck/.test(stats.verdict) && !stats.verdict.includes("_"));
});

test("a loader and a batch are disposable", async () => {
  const loader = await DataLoader.create(await numbers(4));
  const [batch] = await take(loader, 1);
  batch[Symbol.dispose]();
  await loader[Symbol.asyncDispose]();
  await loader.close();
  assert.equal(batch.fields.i.data.length, 0);
  await fails(all(loader), "CLOSED", "the loader is closed");
});
