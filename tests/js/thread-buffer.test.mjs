import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, ThreadBuffer } from "batchline";
import { all, fails, gate, numbers, order, patiently, range, sleep, take, until } from "../support/helpers.mjs";

test("it gives the items of any iterable as they are, each time afresh", async () => {
  const items = [undefined, null, 0, "text", new Map(), [1]];
  const buffer = new ThreadBuffer(items);
  for (const got of [await all(buffer), await all(buffer)]) {
    assert.ok(got.length === items.length && got.every((item, at) => item === items[at]));
  }
  assert.deepEqual(await order(new ThreadBuffer(await DataLoader.create(await numbers(5)))), range(5));
});

test("it runs ahead by its size and the item being made", async () => {
  let made = 0;
  async function* endless() {
    for (;;) yield made++;
  }
  await new ThreadBuffer(endless(), { bufferSize: 3 })[Symbol.asyncIterator]().next();
  await until(() => made >= 1 + 3 + 1);
  await sleep(10);
  assert.equal(made, 1 + 3 + 1);
});

test("after a break it stops the source, and replays nothing stale", async () => {
  let stopped = 0;
  const source = {
    *[Symbol.iterator]() {
      try {
        yield* range(20);
      } finally {
        stopped += 1;
      }
    },
  };
  const buffer = new ThreadBuffer(source, { bufferSize: 4 });
  assert.deepEqual([await take(buffer, 2), stopped], [[0, 1], 1]);
  assert.deepEqual(await all(buffer), range(20));
});

test("an error in the source reaches the consumer after the items before it", async () => {
  const [cause, seen] = [new Error("the camera is off"), []];
  function* failing() {
    yield* [0, 1, 2];
    throw cause;
  }
  const loop = async () => {
    for await (const item of new ThreadBuffer(failing(), { bufferSize: 8 })) seen.push(item);
  };
  assert.equal((await fails(loop, "CALLBACK", "the camera is off")).cause, cause);
  assert.deepEqual(seen, [0, 1, 2]);
});

test("its timeout is a deadline that loses nothing", async () => {
  const late = gate();
  const buffer = new ThreadBuffer([late.opened, 2], { timeout: 200 });
  await fails(all(buffer), "TIMEOUT", "timeout of 200ms");
  late.open(1);
  assert.deepEqual(await patiently(buffer), [1, 2]);
  await buffer.close();
  await fails(all(buffer), "CLOSED", "closed");
});

test("a size of 0 is refused, as is what cannot be iterated", async () => {
  await fails(() => new ThreadBuffer([], { bufferSize: 0 }), "INVALID_OPTION", "bufferSize: expected at least 1");
  await fails(() => new ThreadBuffer(5), "INVALID_OPTION", "source: expected an iterable");
});

test("a loader that only lends its batches is refused", async () => {
  const loader = await DataLoader.create({ length: 1, get: () => ({ x: 1 }) }, { borrow: true });
  await fails(() => new ThreadBuffer(loader), "INVALID_OPTION", "only borrowed");
});
