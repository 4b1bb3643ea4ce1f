import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, cast, concat, fromArrays, fromChunks, fromSource, normalize } from "batchline";
import * as help from "../support/helpers.mjs";

const { MODE, all, counter, epoch, fails, gate, numbers, order, range, sleep, sorted, source, take } = help;

test("each kind of value is stacked as its own type", async () => {
  const get = (i) => ({
    ...{ number: i, big: BigInt(i), flag: i > 0, text: `é${i}`, list: [i, 1] },
    ...{ array: Uint8ClampedArray.of(i), tensor: { data: Float32Array.of(i, 2), shape: [2, 1] } },
  });
  assert.deepEqual((await epoch(source(2, get), { batchSize: 2 }))[0].fields, {
    number: { data: Float64Array.of(0, 1), shape: [2], dtype: "float64" },
    big: { data: BigInt64Array.of(0n, 1n), shape: [2], dtype: "int64" },
    flag: { data: Uint8Array.of(0, 1), shape: [2], dtype: "bool" },
    text: ["é0", "é1"],
    list: { data: Float64Array.of(0, 1, 1, 1), shape: [2, 2], dtype: "float64" },
    array: { data: Uint8Array.of(0, 1), shape: [2, 1], dtype: "uint8" },
    tensor: { data: Float32Array.of(0, 2, 1, 2), shape: [2, 2, 1], dtype: "float32" },
  });
});

test("a source may reuse one array for all its samples", async () => {
  const i = new Float64Array(1);
  assert.deepEqual(
    await order(
      await DataLoader.create(
        source(9, (at) => ({ i: i.fill(at) })),
        { batchSize: 4 },
      ),
    ),
    range(9),
  );
});

test("asynchronous calls overlap, across batches too, and arrive in order", async () => {
  const everyone = gate();
  let waiting = 0;
  const get = async (i) => {
    if (++waiting === 8) everyone.open();
    await everyone.opened;
    await sleep(8 - i);
    return { i };
  };
  assert.deepEqual(await order(await DataLoader.create(source(8, get), { batchSize: 4 })), range(8));
});

test("without ordering, the others pass a slow sample, and a checkpoint still owes it", async () => {
  const slow = gate();
  const data = source(10, async (i) => (i === 1 && (await slow.opened), { i }));
  const loader = await DataLoader.create(data, { enforceOrdering: false });
  const head = (await take(loader, 6)).map((batch) => batch.indices[0]);
  assert.deepEqual(head, [0, 2, 3, 4, 5, 6]);
  slow.open();
  loader.restore(loader.save());
  assert.deepEqual(sorted(await order(loader)), [1, 7, 8, 9]);
});

test("random follows the seed, the epoch, the sample and the stage", async () => {
  const draw = async (sample, { random }) => (await sleep(3 * Math.random()), { ...sample, b: random(), c: random() });
  const data = (await fromSource(source(20, (_, { random, epoch }) => ({ a: random(), epoch })))).map(draw);
  const run = async (options) => {
    const loader = await DataLoader.create(data, { seed: 4, ...options });
    const batches = [...(await all(loader)), ...(await all(loader)), ...(await all(loader))];
    assert.ok(batches.every((batch) => batch.fields.epoch.data[0] === batch.epoch));
    return ["a", "b", "c"].flatMap((name) => batches.flatMap((batch) => [...batch.fields[name].data]));
  };
  const draws = await run({ batchSize: 20 });
  assert.equal(new Set(draws).size, 180);
  assert.deepEqual(await run({ batchSize: 7, maxJobs: 8 }), draws);
});

test("steps before a map run on workers, and steps after it give the same bytes", async () => {
  const data = await fromArrays({ x: { data: Uint8Array.from(range(200)), shape: [100, 2] } });
  const step = normalize({ scale: 1 / 255, mean: [0.1, 0.2], std: 0.3 });
  const tag = (sample) => ({ ...sample, tag: "t" });
  const before = await DataLoader.create(data.transform("x", step).map(tag), { batchSize: 32 });
  assert.equal(before.mode, MODE);
  const after = await epoch(data.map(tag).transform("x", step), { batchSize: 32 });
  assert.deepEqual(
    (await all(before)).map((batch) => batch.fields),
    after.map((batch) => batch.fields),
  );
  await fails(epoch(data.map(tag).transform("z", cast("bool"))), "INVALID_OPTION", 'the fields are ["x", "tag"]');
  await fails(() => data.transform("z", cast("bool")), "INVALID_OPTION", 'the fields are ["x"]');
  await fails(() => data.transform("x", normalize), "INVALID_OPTION", "steps[0]: expected a step, got a function");
});

test("subset, split and concat compose over built-in data and closures", async () => {
  const tens = (await numbers(3)).map(({ i }) => ({ i: i.data[0] + 10 }));
  const joined = concat([await numbers(2), source(2, (i) => ({ i: i + 5 })), tens.subset([2, 0])]);
  assert.equal(joined.length, 6);
  assert.deepEqual(await order(await DataLoader.create(joined, { batchSize: 4 })), [0, 1, 5, 6, 12, 10]);
  const parts = joined.split([0.7, 0.3], { seed: 1 });
  const orders = await Promise.all(parts.map(async (part) => order(await DataLoader.create(part))));
  assert.deepEqual(
    [parts.map((part) => part.length), sorted(orders.flat())],
    [
      [5, 1],
      [0, 1, 5, 6, 10, 12],
    ],
  );
  await fails(() => joined.subset([6]), "INVALID_OPTION", "the index 6");
  await fails(() => joined.split([0.5, 0.4]), "INVALID_OPTION", "add up to 1");
});

test("pad evens out lengths and adds a mask", async () => {
  const data = source(2, (i) => ({ x: new Int32Array(i + 1).fill(7) }));
  const [{ fields }] = await epoch(data, { batchSize: 2, pad: { x: { value: -1, mask: "m" } } });
  assert.deepEqual([fields.x.data, fields.m.data], [Int32Array.of(7, -1, 7, 7), Uint8Array.of(1, 0, 1, 1)]);
  assert.deepEqual((await epoch(data, { batchSize: 2, pad: ["x"] }))[0].fields.x.data, Int32Array.of(7, 0, 7, 7));
  await fails(epoch(data, { batchSize: 2 }), "INVALID_DATA", 'sample 1: "x" is int32 [2], unlike sample 0');
});

test("collate gets the samples as they are, from any kind of data", async () => {
  const things = [new Map(), new Date(), null];
  const collate = async (samples) => ({ samples });
  const [{ fields }] = await epoch(
    source(3, (i) => things[i]),
    { batchSize: 3, collate },
  );
  assert.ok(fields.samples.every((sample, at) => sample === things[at]));
  assert.deepEqual((await epoch(counter(2), { batchSize: 2, collate }))[0].fields.samples, [{ i: 0 }, { i: 1 }]);
  const [built] = await epoch(numbers(1), { collate });
  assert.deepEqual(built.fields.samples, [{ i: { data: Float64Array.of(0), shape: [], dtype: "float64" } }]);
});

test("a stream keeps its order, is reset for each epoch, and resumes from the last delivered batch", async () => {
  const stream = counter(100, () => sleep(Math.random()));
  const loader = await DataLoader.create(
    (await fromSource(stream)).map(async (sample) => sample),
    { batchSize: 8, workers: 16 },
  );
  assert.deepEqual([await order(loader), loader.length], [range(100), Infinity]);
  await take(loader, 2);
  await help.until(() => stream.next > 16);
  const other = counter(100);
  const resumed = await DataLoader.create(other, { batchSize: 8 });
  resumed.restore(loader.save());
  assert.deepEqual([await order(resumed), other.resets, stream.resets], [range(84, 16), 0, 2]);
  await loader.close();
});

test("a stream's calls overlap without ordering", async () => {
  const both = gate();
  const stream = counter(2, (first) => (first === 1 ? both.open() : both.opened));
  assert.deepEqual(sorted(await order(await DataLoader.create(stream, { enforceOrdering: false }))), [0, 1]);
});

test("epochSize cuts an endless stream, which cannot be saved without hooks", async () => {
  let next = 0;
  const loader = await DataLoader.create(
    { getBatch: (size) => range(size).map(() => ({ i: next++ })) },
    { batchSize: 2, epochSize: 3 },
  );
  assert.deepEqual([await order(loader), await order(loader), loader.length], [[0, 1, 2], [3, 4, 5], 2]);
  await fails(() => loader.save(), "CHECKPOINT", "save and load hooks");
});

test("chunks are mixed, mapped, and resumed", async () => {
  const load = async (chunk) => (await sleep(Math.random()), range(5, 5 * chunk).map((i) => ({ i })));
  const data = (await fromChunks({ counts: [5, 5, 5, 5], load, window: 10 })).map(({ i }) => ({ i: 2 * i }));
  const create = () => DataLoader.create(data, { batchSize: 3, shuffle: true, seed: 0 });
  const [whole, loader] = [await order(await create()), await create()];
  assert.deepEqual(
    sorted(whole),
    range(20).map((i) => 2 * i),
  );
  assert.notDeepEqual(sorted(whole.slice(0, 5)), whole.slice(0, 5));
  await take(loader, 4);
  loader.restore(loader.save());
  assert.deepEqual(await order(loader), whole.slice(12));
});

test("a loop whose batches are always ready still lets timers run", async () => {
  for (const data of [source(1e10), await numbers(10)]) {
    let fired = false;
    setTimeout(() => (fired = true), 20);
    const loader = await DataLoader.create(data, { workers: 0 });
    let batches = 0;
    while (!fired) batches += (await take(loader, 5)).length;
    assert.ok(batches > 0);
  }
});

test("maxJobs auto grows for a stream that stalls now and then", async () => {
  const loader = await DataLoader.create(
    counter(12, (first) => first === 6 && help.until(() => loader.stats().maxJobs > 2)),
    { maxJobs: "auto" },
  );
  for await (const batch of loader)
    if (batch.indices[0] < 2) await help.until(() => !loader.stats().slots.some((slot) => slot !== "ready"));
  assert.ok(loader.stats().maxJobs > 2);
});

test("leaving an endless stream early loses nothing that was prefetched, and agrees with its checkpoint", async () => {
  const create = () => DataLoader.create({ ...counter(200), reset() {} }, { epochSize: 20, maxJobs: 8 });
  const [loader, resumed] = [await create(), await create()];
  await help.pauseAfter(loader, 1);
  await help.until(() => loader.stats().slots.every((slot) => slot === "ready"));
  loader.epoch = 1;
  resumed.restore(loader.save());
  assert.deepEqual([await order(loader), await order(resumed)], [range(20, 1), range(20, 1)]);
});
