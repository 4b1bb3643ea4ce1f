import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, fromChunks } from "batchline";
import * as help from "../support/helpers.mjs";

const { all, counter, epoch, fails, gate, numbers, order, range, source, take, thrownBy, until } = help;
const cause = new RangeError("no max_jobs here");
const failAt =
  (...bad) =>
  (i) => {
    if (bad.includes(i)) throw cause;
    return { i };
  };

test("an error comes in its place, with its index and cause, and the epoch goes on", async () => {
  const get = failAt(3);
  const mapped = (await numbers(6)).map(({ i }) => get(i.data[0]));
  for (const data of [source(6, get), source(6, async (i) => get(i)), mapped]) {
    const [loader, seen] = [await DataLoader.create(data), []];
    const loop = async () => {
      for await (const batch of loader) seen.push(batch.indices[0]);
    };
    const error = await fails(loop, "CALLBACK", "sample 3: no max_jobs here");
    assert.ok(error.index === 3 && error.cause === cause);
    assert.deepEqual([seen, await order(loader), loader.epoch], [[0, 1, 2], [4, 5], 1]);
  }
});

test("maxSkipped leaves out that many samples and reports each", async () => {
  const data = source(100, failAt(7, 8, 99));
  const batches = await epoch(data, { batchSize: 10, maxSkipped: 3 });
  assert.equal(batches.flatMap((batch) => [...batch.fields.i.data]).length, 97);
  assert.deepEqual(
    batches.flatMap((batch) => batch.skipped.map((error) => error.cause === cause && error.index)),
    [7, 8, 99],
  );
  await fails(epoch(data, { batchSize: 10, maxSkipped: 2 }), "CALLBACK", "sample 99");
});

test("a result of the wrong form is an error that cannot be skipped", async () => {
  const cases = [
    [source(1, () => 5), "sample 0: the sample: expected an object"],
    [source(1, () => undefined), "or strings, got undefined"],
    [source(1, () => ({ x: null })), '"x": expected a typed array'],
    [source(1, () => ({ x: [1, [1]] })), '"x"[1]: expected a number, got an Array'],
    [source(1, () => ({ x: [[1], [1, 2]] })), '"x"[1] has another length or type than "x"[0]'],
    [source(1, () => ({ x: 2n ** 63n })), "a number that int64 holds"],
    [source(2, (i) => (i ? { a: 1 } : { b: 1 })), 'its fields are ["a"], unlike sample 0 with ["b"]'],
    [{ getBatch: () => undefined }, "the result of getBatch: expected a list"],
    [{ getBatch: () => [] }, "a batch of no samples"],
    [fromChunks({ counts: [2], load: () => [{ i: 0 }] }), "chunk 0: it gave 1 samples, but its count is 2"],
  ];
  for (const [data, words] of cases) await fails(epoch(data, { batchSize: 2, maxSkipped: 9 }), "INVALID_DATA", words);
});

test("the errors of a stream's hooks and of collate reach the consumer", async () => {
  const fail = () => Promise.reject(cause);
  assert.equal((await fails(epoch({ ...counter(3), reset: fail }), "CALLBACK", "no max_jobs")).cause, cause);
  const unsaved = await DataLoader.create({ ...counter(3), save: fail });
  await take(unsaved, 1);
  assert.equal((await fails(() => unsaved.save(), "CALLBACK", "no max_jobs")).cause, cause);
  const collated = await DataLoader.create(source(4), { collate: ([{ i }]) => ({ i: { data: [failAt(1)(i).i] } }) });
  assert.equal((await fails(order(collated), "CALLBACK", "collate failed")).cause, cause);
  assert.deepEqual(await order(collated), [2, 3]);
});

test("a timeout names the sample that is awaited, and loses nothing", async () => {
  const stuck = gate();
  let entered = false;
  const get = (i) => (i === 5 ? ((entered = true), stuck.opened) : { i });
  const loader = await DataLoader.create(source(8, get), { batchSize: 8, timeout: 20 });
  while (!entered) await thrownBy(all(loader));
  assert.equal((await fails(all(loader), "TIMEOUT", "sample 5: no batch came within the timeout of 20ms")).index, 5);
  stuck.open({ i: 5 });
  await until(() => loader.stats().slots[0] === "ready");
  assert.deepEqual([await order(loader), loader.epoch], [range(8), 1]);
});

function neverReturning() {
  const signals = [];
  return { signals, data: source(100, (_, { signal }) => new Promise(() => signals.push(signal))) };
}

test("closing rejects a pending next, and aborts the calls that are out", async () => {
  const { signals, data } = neverReturning();
  const loader = await DataLoader.create(data);
  const pending = fails(all(loader), "CLOSED", "the loader is closed");
  await until(() => signals.length === 2);
  assert.ok(signals.every((signal) => !signal.aborted));
  await loader.close();
  await pending;
  assert.ok(signals.every((signal) => signal.aborted));
});

test("leaving an epoch aborts its calls, and they do not hold up the next", async () => {
  const { signals, data } = neverReturning();
  const loader = await DataLoader.create(
    source(3, (i, context) => (context.epoch || !i ? { i } : data.get(i, context))),
  );
  await take(loader, 1);
  await until(() => signals.length === 2);
  assert.deepEqual(await order(loader), [0, 1, 2]);
  assert.ok(signals.every((signal) => signal.aborted));
});

test("a signal rejects with its reason, before and while loading", async () => {
  assert.equal(await thrownBy(DataLoader.create(source(1), { signal: AbortSignal.abort(cause) })), cause);
  const [controller, { signals, data }] = [new AbortController(), neverReturning()];
  const loader = await DataLoader.create(data, { signal: controller.signal });
  const pending = thrownBy(all(loader));
  await until(() => signals.length > 0);
  controller.abort(cause);
  assert.ok((await pending) === cause && (await thrownBy(all(loader))) === cause && signals[0].aborted);
});

test("a trap poisons the instance, and a new loader resumes over the same dataset", async () => {
  const data = (await numbers(10)).subset([9, 8, 7, 6]);
  const [loader, bystander] = [await DataLoader.create(data), await DataLoader.create(neverReturning().data)];
  const waiting = fails(all(bystander), "CRASHED", "make a new one");
  await take(loader, 1);
  const checkpoint = loader.save();
  // The module reads this clock, so the error unwinds through it as a trap does.
  performance.now = () => {
    delete performance.now;
    throw new WebAssembly.RuntimeError("unreachable");
  };
  await fails(() => loader.stats(), "CRASHED", "WebAssembly crashed (unreachable)");
  await fails(all(loader), "CRASHED", "unreachable");
  await Promise.all([waiting, loader.close()]);
  const fresh = await DataLoader.create(data);
  fresh.restore(checkpoint);
  assert.deepEqual(await order(fresh), [8, 7, 6]);
});
