import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, fromArrays } from "batchline";
import {
  HAS_THREADS,
  all,
  epoch,
  fails,
  numbers,
  pauseAfter,
  range,
  sleep,
  source,
  take,
  until,
} from "../support/helpers.mjs";

const growMemory = () => fromArrays({ x: new Uint8Array(64 << 20) });

test("a kept batch is unchanged by later ones, by closing and by the memory's growth", async () => {
  const loader = await DataLoader.create(await numbers(1000), { batchSize: 4 });
  const [kept] = await take(loader, 1);
  for await (const batch of loader) batch.release();
  await loader.close();
  await growMemory();
  assert.deepEqual([...kept.fields.i.data], [0, 1, 2, 3]);
});

test("release empties the arrays, and after warm-up nothing more is allocated", async () => {
  const loader = await DataLoader.create(await numbers(1001), { batchSize: 10, workers: 2 });
  const run = async (epochs) => {
    for (let count = 0; count < epochs; count++) {
      for await (const batch of loader) {
        assert.deepEqual(batch.fields.i.data, batch.indices);
        batch.release();
        batch.release();
        assert.equal(batch.fields.i.data.length, 0);
      }
    }
    return loader.stats().allocations;
  };
  // The ring, the batch that is being copied, and a full and a short array of the user's.
  const most = 4 + 1 + 2;
  assert.ok((await run(50)) <= most, String(loader.stats().allocations));
});

test("an array that was transferred away can still be released", async () => {
  const [batch] = await epoch(numbers(1));
  const moved = structuredClone(batch.fields.i.data, { transfer: [batch.fields.i.data.buffer] });
  batch.release();
  assert.deepEqual(moved, Float64Array.of(0));
});

test("a borrowed batch lasts until the next is asked for, through growth and closing", async () => {
  const loader = await DataLoader.create(await numbers(100), { batchSize: 2, borrow: true, workers: 2 });
  for await (const batch of loader) {
    await (batch.indices[0] === 4 ? growMemory() : sleep(1));
    if (batch.indices[0] === 10) await loader.close().then(() => epoch(numbers(100), { batchSize: 2 }));
    assert.deepEqual([...batch.fields.i.data], [...batch.indices]);
    if (batch.indices[0] === 10) break;
  }
  assert.ok(loader.stats().allocations <= 4 + 1 + 1);
});

test("a batch that is copied in slices is whole", async () => {
  const data = Uint32Array.from({ length: 3_000_000 }, (_, at) => at);
  const [batch] = await epoch(fromArrays({ x: { data, shape: [3, 1_000_000] } }), { batchSize: 3 });
  assert.ok(batch.fields.x.data.length === data.length && batch.fields.x.data.every((value, at) => value === at));
});

test("an idle consumer has only the depth computed for it", async () => {
  let calls = 0;
  const counted = source(100, () => ({ i: calls++ }));
  for (const data of [counted, (await numbers(100)).map(counted.get)]) {
    calls = 0;
    const loader = await DataLoader.create(data, { maxJobs: 3, bufferSize: 1 });
    await pauseAfter(loader, 1);
    await until(() => loader.stats().slots.every((slot) => slot === "ready"));
    await sleep(5);
    assert.equal(calls, 1 + 4);
  }
});

test("the memory limit bounds what closures prefetch, and refuses what cannot fit", async () => {
  const data = source(100, () => ({ x: new Uint8Array(1000) }));
  const loader = await DataLoader.create(data, { batchSize: 5, maxJobs: 16, memoryLimit: 25_000 });
  assert.equal((await all(loader)).length, 20);
  assert.ok(loader.stats().peakBytes <= 25_000);
  await fails(epoch(data, { batchSize: 5, memoryLimit: 4000 }), "MEMORY", "memoryLimit is 4000");
});

test("each repeat is its own copy, with collate too", async () => {
  const data = source(2, (i) => ({ x: { data: Uint8Array.of(i) } }));
  for (const options of [{}, { collate: ([sample]) => sample }]) {
    const seen = [];
    for await (const { fields } of await DataLoader.create(data, { repeats: 3, ...options })) {
      seen.push(fields.x.data[0]++);
    }
    assert.deepEqual(
      seen,
      range(6).map((at) => Math.floor(at / 3)),
    );
  }
});

test("a borrowed batch stays whole after closing, however many loaders follow", async () => {
  const rows = 6 << 20;
  const data = await fromArrays({
    x: { data: new Uint8Array(2 * rows).fill(7, 0, rows).fill(9, rows), shape: [2, rows] },
  });
  const borrowed = [];
  for (const index of range(30).map((count) => count % 2)) {
    const loader = await DataLoader.create(data.subset([index]), { borrow: true });
    borrowed.push(...(await take(loader, 1)));
    await loader.close();
  }
  const ends = borrowed.map(({ fields: { x } }) => [x.data.length, x.data[0], x.data.at(-1)]);
  assert.deepEqual(
    ends,
    range(30).map((count) => (count % 2 ? [rows, 9, 9] : [rows, 7, 7])),
  );
  // The oldest have given their place in the instance's memory back.
  assert.deepEqual(
    [borrowed[0], borrowed[29]].map(({ fields }) => fields.x.data.buffer instanceof ArrayBuffer),
    [true, !HAS_THREADS],
  );
});

test("released batches of varying size reuse each other's memory", async () => {
  const lengthOf = (i) => 2000 + ((i * 7919) % 4000);
  const clips = source(800, (i) => ({ x: new Float32Array(lengthOf(i)).fill(i) }));
  const loader = await DataLoader.create(clips, { batchSize: 2, pad: "x" });
  for await (const batch of loader) {
    const [{ data, shape }, [first, second]] = [batch.fields.x, batch.indices];
    assert.deepEqual([data.length, shape[1]], [2 * shape[1], Math.max(lengthOf(first), lengthOf(second))]);
    assert.deepEqual([data[0], data.at(-1)], [first, lengthOf(second) === shape[1] ? second : 0]);
    batch.release();
  }
  assert.ok(loader.stats().allocations < 40, String(loader.stats().allocations));
});

test("a field of fixed shape has a buffer of just its size, also in a short batch", async () => {
  const loader = await DataLoader.create(await numbers(25), { batchSize: 10 });
  for (let count = 0; count < 3; count++) {
    for await (const batch of loader) {
      assert.equal(batch.fields.i.data.buffer.byteLength, 8 * batch.size);
      batch.release();
    }
  }
});

test("a loader that others have put to rest gives up what it prefetched, and then the same batches", async () => {
  const [data, options] = [await numbers(20), { batchSize: 2, shuffle: true, seed: 1, repeats: 2 }];
  const [loader, twin] = [await DataLoader.create(data, options), await DataLoader.create(data, options)];
  const expected = [await all(twin), await take(twin, 3), await all(twin)];
  const seen = [];
  for (const iterate of [all, (loader) => take(loader, 3), all]) {
    seen.push(await iterate(loader));
    await all(await DataLoader.create(data));
    await epoch(data);
    assert.ok(loader.stats().slots.every((slot) => slot === "free"));
  }
  const contents = (batches) => batches.map(({ epoch, fields }) => [epoch, ...fields.i.data]);
  assert.deepEqual(seen.map(contents), expected.map(contents));
});
