import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, concat, fromModule, fromSource, normalize, randomFlip } from "batchline";
import { all, epoch, fails, inCheckout, range, timesOutOn } from "../support/helpers.mjs";
import build from "../support/module.mjs";

const MODULE = inCheckout("tests/support/module.mjs");

test("a module runs in each worker, and gives what the same object gives on the caller's thread", async () => {
  const prepare = (data) =>
    concat([data, data.subset([2])])
      .transform("x", randomFlip(), normalize({ mean: 1 }))
      .map((sample, { random }) => ({ ...sample, s: random() }))
      .transform("x", randomFlip());
  const [own, data] = [await build({ length: 40 }), await fromModule(MODULE, { length: 40 })];
  const copying = { length: 40, get: (...args) => structuredClone(own.get(...args)) };
  const options = { batchSize: 8, shuffle: true, seed: 5 };
  const bytes = (batches) => batches.map(({ fields }) => ({ ...fields, worker: undefined }));
  const expected = bytes(await epoch(prepare(await fromSource(copying)), options));
  for (const workers of [2, 0, 3]) {
    const loader = await DataLoader.create(prepare(data), { ...options, workers });
    const batches = await all(loader);
    const places = new Set(batches.flatMap(({ fields }) => [...fields.worker.data]));
    assert.deepEqual(
      [loader.mode, places.size, places.has(-1)],
      workers ? ["workers", workers, false] : ["inline", 1, true],
    );
    assert.deepEqual(bytes(batches), expected);
    await loader.close();
  }
});

test("a module's error keeps its place and its cause, and may be skipped", async () => {
  const data = await fromModule(MODULE, { length: 6, fault: "throw" });
  assert.ok((await fails(epoch(data), "CALLBACK", "sample 3: bad sample")).cause instanceof RangeError);
  assert.deepEqual(
    (await epoch(data, { batchSize: 6, maxSkipped: 1 })).map(({ indices }) => [...indices]),
    [[0, 1, 2, 4, 5]],
  );
  await fails(epoch(data.transform("z", normalize({})), { maxSkipped: 9 }), "INVALID_OPTION", 'there is no field "z"');
});

test("a sample that cannot be sent fails alone", async () => {
  const [{ indices }] = await epoch(fromModule(MODULE, { length: 16, fault: "function" }), {
    batchSize: 16,
    maxSkipped: 1,
  });
  assert.deepEqual(
    [...indices],
    range(16).filter((index) => index !== 3),
  );
});

test("a call that never returns is named by the timeout, and closing stops it", async () => {
  const loader = await DataLoader.create((await fromModule(MODULE, { length: 6, fault: "spin" })).subset(range(3, 3)), {
    timeout: 300,
  });
  await timesOutOn(loader, "sample 0");
  await loader.close();
});

test("a module that is missing or builds no dataset is an error that names it", async () => {
  await fails(fromModule(new URL("absent.mjs", MODULE)), "IO", "absent.mjs");
  await fails(fromModule(MODULE, { fault: "build" }), "CALLBACK", "module.mjs: no such table");
  await fails(fromModule(MODULE, {}), "INVALID_OPTION", "module.mjs's dataset: expected a whole number");
  await fails(
    fromModule(MODULE, () => 1),
    "INVALID_OPTION",
    "cannot be sent to a worker",
  );
});
