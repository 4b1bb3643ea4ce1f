// What needs a Node process to itself.
import assert from "node:assert/strict";
import { test } from "node:test";
import { inProcess } from "../support/node.mjs";

test("four workers load in parallel, and the process exits by itself though nothing is closed", () => {
  const result = inProcess(async ({ DataLoader, fromArrays, normalize }) => {
    const data = await fromArrays({ x: { data: new Uint8Array(16 << 20), shape: [16, 1 << 20] } });
    const loader = await DataLoader.create(data.transform("x", normalize({})), { workers: 4, borrow: true });
    for (;;) {
      for await (const { size } of loader) {
        if (loader.stats().workers.filter((state) => state === "busy").length > 1) return [loader.mode, size];
      }
    }
  });
  assert.deepEqual(result, ["threads", 1]);
});

test("cold starts neither trap nor hang", () => {
  for (let count = 0; count < 10; count++) {
    const start = async ({ DataLoader, numbers, order }) =>
      order(await DataLoader.create(await numbers(3), { workers: 3 }));
    assert.deepEqual(inProcess(start), [0, 1, 2]);
  }
});

test("a concatenation of plain objects works before anything has loaded", () => {
  const result = inProcess(async ({ DataLoader, concat, order, source }) => {
    const joined = concat([source(2), source(3)]);
    return [joined.length, await order(await DataLoader.create(joined.map(({ i }) => ({ i: -i - 1 })).subset([4, 0])))];
  });
  assert.deepEqual(result, [5, [-3, -1]]);
});

test("loaders, epochs and early exits leave the memory and the workers as they were", () => {
  const { memories, workers, sizes } = inProcess(async ({ DataLoader, all, fromArrays, sleep, take }) => {
    const [memories, { Memory }] = [[], WebAssembly];
    WebAssembly.Memory = function (descriptor) {
      return memories[memories.push(new Memory(descriptor)) - 1];
    };
    let workers = 0;
    process.on("worker", () => workers++);
    const data = await fromArrays({ x: { data: new Uint8Array(1 << 20), shape: [64, 1 << 14] } });
    const options = { batchSize: 4, workers: 3, shuffle: true };
    const sizes = [];
    for (let round = 0; round < 2; round++) {
      for (const dataset of [data, data.map((sample) => sample)]) {
        const loader = await DataLoader.create(dataset, options);
        for (let epoch = 0; epoch < 100; epoch++) await all(loader);
        for (let exit = 0; exit < 500; exit++) await take(loader, 1);
        await loader.close();
        for (let count = 0; count < 25; count++) {
          const brief = await DataLoader.create(dataset, options);
          await take(brief, 1);
          await brief.close();
        }
      }
      globalThis.gc();
      await sleep(20);
      globalThis.gc();
      sizes.push([memories[0].buffer.byteLength, process.memoryUsage().heapUsed]);
    }
    return { memories: memories.length, workers, sizes };
  });
  assert.deepEqual([memories, workers], [1, 3]);
  assert.ok(sizes[1][0] - sizes[0][0] < 1 << 20 && sizes[1][1] - sizes[0][1] < 1 << 20, String(sizes));
});

test("shuffling 10^10 samples takes under 1 MB, and restores at 99%", () => {
  const { grown, calls, distinct, position } = inProcess(async ({ DataLoader, numbers, take }) => {
    let memory;
    const { Memory } = WebAssembly;
    WebAssembly.Memory = function (descriptor) {
      return (memory = new Memory(descriptor));
    };
    await numbers(1);
    const before = memory.buffer.byteLength;
    let calls = 0;
    const loader = await DataLoader.create(
      { length: 1e10, get: (i) => (calls++, { i }) },
      { batchSize: 100, shuffle: true },
    );
    // The place in the epoch, and the checksum, as docs/checkpoints.md lays them out.
    const checkpoint = Buffer.from(loader.save());
    checkpoint.writeBigUInt64LE(9_900_000_000n, 8 + 4 * 8);
    checkpoint.writeUInt32LE(
      process.getBuiltinModule("node:zlib").crc32(checkpoint.subarray(0, -4)),
      checkpoint.length - 4,
    );
    loader.restore(checkpoint);
    const [{ indices }] = await take(loader, 1);
    const distinct = new Set(indices.filter((index) => index > 2 ** 32)).size;
    return { grown: memory.buffer.byteLength - before, calls, distinct, position: loader.position };
  });
  assert.ok(grown < 1e6 && calls <= 300 && distinct > 30, `${grown} bytes, ${calls} calls, ${distinct} large indices`);
  assert.equal(position, 99_000_001);
});

test("a trap in a worker reaches the waiting consumer, and the next loader works", () => {
  const result = inProcess(async ({ DataLoader, all, numbers, order, thrownBy }) => {
    const threads = process.getBuiltinModule("node:worker_threads");
    const { Worker } = threads;
    // A worker reads the clock after each task, while it still owes the task's outcome.
    const trap = `let reads = 0;
      performance.now = () => { if (++reads > 20) throw new WebAssembly.RuntimeError("unreachable"); return reads; };`;
    threads.Worker = function (script) {
      return new Worker(script, { execArgv: ["--import", `data:text/javascript,${encodeURIComponent(trap)}`] });
    };
    const data = await numbers(100);
    const error = await thrownBy(all(await DataLoader.create(data, { workers: 1 })));
    threads.Worker = Worker;
    return [error.code, (await order(await DataLoader.create(data, { workers: 1 }))).length];
  });
  assert.deepEqual(result, ["CRASHED", 100]);
});

test("an array too large for the instance is an error that poisons nothing", () => {
  const result = inProcess(async ({ DataLoader, fromArrays, numbers, order, thrownBy }) => {
    const loader = await DataLoader.create(await numbers(2));
    return [(await thrownBy(fromArrays({ x: new Uint8Array(3 * 2 ** 30) }))).code, await order(loader)];
  });
  assert.deepEqual(result, ["MEMORY", [0, 1]]);
});

test("a loader for each epoch takes no more memory or workers as the epochs go on, closed or not", () => {
  const results = inProcess(async ({ DataLoader, all, fromArrays, fromModule, take, until }) => {
    const [memories, { Memory }] = [[], WebAssembly];
    WebAssembly.Memory = function (descriptor) {
      return memories[memories.push(new Memory(descriptor)) - 1];
    };
    // With every loader still reachable, the garbage collector can free nothing.
    const loaders = [];
    const data = await fromArrays({ x: { data: new Uint8Array(32 << 20), shape: [4, 8 << 20] } });
    const ways = [(loader) => take(loader, 1).then(() => loader.close()), (loader) => take(loader, 1), all];
    for (const use of ways) {
      for (let count = 0; count < 80; count++) {
        loaders.push(await DataLoader.create(data, { borrow: true, workers: 2 }));
        await use(loaders.at(-1));
      }
    }
    let [alive, started] = [0, 0];
    process.on("worker", (worker) => ((alive += 1), (started += 1), worker.once("exit", () => (alive -= 1))));
    const module = await fromModule("tests/support/module.mjs", { length: 4 });
    for (let count = 0; count < 4; count++) {
      loaders.push(await DataLoader.create(module, { workers: 2 }));
      await all(loaders.at(-1));
    }
    await until(() => alive === 0);
    return [memories[0].buffer.byteLength, started, (await all(loaders.at(-1))).length];
  });
  assert.ok(results[0] < 500 << 20, `${results[0]} bytes`);
  assert.deepEqual(results.slice(1), [8, 4]);
});

test("workers that start while the module loads are taken by the first loader, or else ended", () => {
  for (const [workers, expected] of [
    [undefined, [2, 0]],
    [0, [2, 0]],
    [1, [2, 1]],
    [3, [3, 3]],
  ]) {
    const counts = inProcess(`async ({ DataLoader, all, fromImages, sleep }) => {
      let [started, alive] = [0, 0];
      process.on("worker", (worker) => ((alive += 1), (started += 1), worker.once("exit", () => (alive -= 1))));
      const [timers, { setTimeout }] = [[], globalThis];
      globalThis.setTimeout = (call, ms) => (ms < 5000 ? setTimeout(call, ms) : timers.push(call));
      const data = await fromImages(["tests/images/cat/baseline.jpg"]);
      if (${workers} === undefined) timers.forEach((call) => call());
      else await all(await DataLoader.create(data, { workers: ${workers} }));
      while (started < 2 || alive > ${workers ?? 0}) await sleep(5);
      return [started, alive];
    }`);
    assert.deepEqual(counts, expected);
  }
});
