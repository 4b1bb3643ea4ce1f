// The order in which loaders get the caller's thread and an isolated worker. tests/engine has that for shared memory.
import assert from "node:assert/strict";
import { test } from "node:test";
import { buildSync } from "esbuild";
import { ROOT, inProcess } from "../support/node.mjs";

/** The calls of a validation pass ("v") and of a training loader ("t") that prefetches, on a clock that only they move. */
function callsDuringPassOf(length) {
  return inProcess(`async ({ DataLoader, all, pauseAfter, source, until }) => {
    let [nowMs, calls] = [0, ""];
    performance.now = () => nowMs;
    // A short timer fires at the next turn, so that no real time has a part in the order.
    const { setTimeout, clearTimeout } = globalThis;
    globalThis.setTimeout = (then, ms, ...rest) => (ms < 100 ? { soon: setImmediate(then) } : setTimeout(then, ms, ...rest));
    globalThis.clearTimeout = (timer) => (timer?.soon ? clearImmediate(timer.soon) : clearTimeout(timer));
    const data = (name, length) => source(length, (i) => ((calls += name), (nowMs += 1), { i }));
    const training = await DataLoader.create(data("t", 400), { batchSize: 20, maxJobs: 20, memoryLimit: 2 ** 30 });
    const validation = await DataLoader.create(data("v", ${length}), { batchSize: 5 });
    await pauseAfter(training, 1);
    calls = "";
    await all(validation);
    const during = calls;
    nowMs += 1000;
    await until(() => training.stats().slots.every((slot) => slot === "ready" || slot === "free"));
    return during;
  }`);
}

test("an awaited loader has the caller's thread to itself, and the other prefetches afterwards", () => {
  assert.equal(callsDuringPassOf(60), "v".repeat(60));
});

test("during a long pass, a loader that only prefetches has a turn now and then", () => {
  const runs = callsDuringPassOf(500).match(/t+/g);
  assert.ok(runs.length >= 3 && runs.length <= 5 && runs.every((run) => run.length < 10), runs.join());
});

/** An isolated worker's backlog, whose core gives the delays in `delaysMs` and then none. */
async function backlogWith(delaysMs, sawAwaitedWork = () => {}) {
  const entryPoints = [`${ROOT}/bindings-wasm/js/workers/backlog.ts`];
  const [{ text }] = buildSync({ entryPoints, bundle: true, format: "esm", write: false }).outputFiles;
  const { Backlog } = await import(`data:text/javascript,${encodeURIComponent(text)}`);
  const native = { sawAwaitedWork, prefetchDelayMs: () => delaysMs.shift() ?? 0 };
  return new Backlog(() => ({ native, call: (body) => body(native), tidy: (body) => body() }));
}

test("an isolated worker takes an awaited loader's requests first, and another's when the core allows", async () => {
  const [backlog, done] = [await backlogWith([2, 2, 0, 2, 2]), []];
  const jobs = ["t0", "t1", "v0", "v1", "v2"].map((name) =>
    backlog.add(name[0] === "t" ? 1 : 2, () => done.push(name)),
  );
  backlog.prefer([2], false);
  await Promise.all(jobs);
  assert.deepEqual(done, ["v0", "v1", "t0", "v2", "t1"]);
});

test("an isolated worker that is held counts the awaited loader's work elsewhere as its own", async () => {
  for (const isHeld of [false, true]) {
    const events = [];
    const backlog = await backlogWith([], () => events.push("reserved"));
    backlog.prefer([2], isHeld);
    await backlog.add(1, () => events.push("t"));
    assert.deepEqual(events, isHeld ? ["reserved", "t"] : ["t"]);
  }
});

test("a request that fails in an isolated worker holds up no other", async () => {
  const backlog = await backlogWith([]);
  const [failing, sound] = [backlog.add(1, () => assert.fail("it broke")), backlog.add(1, () => 7)];
  await assert.rejects(failing, /it broke/);
  assert.equal(await sound, 7);
});
