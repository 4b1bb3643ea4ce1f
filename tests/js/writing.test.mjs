// How the samples of closures reach the core, many at a time.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, cast, concat, fromArrays, fromSource } from "batchline";
import * as help from "../support/helpers.mjs";

const { all, epoch, fails, numbers, order, range, source, timesOutOn, whole } = help;

test("a reused array of any size gives right batches, at once or later, with or without a step after it", async () => {
  for (const width of [0, 1, 255, 5000, 20_000, 70_001]) {
    const x = new Uint8Array(width);
    const sample = (i) => ({ flag: i % 2 === 1, x: x.fill(i), i });
    const expected = Uint8Array.from({ length: 40 * width }, (_, at) => Math.floor(at / width));
    const data = await fromSource(source(40, (i) => (i % 3 === 0 ? Promise.resolve(i) : i)));
    for (const own of [data.map(sample), data.map(sample).transform("i", cast("int32"))]) {
      const fields = await whole(own);
      assert.deepEqual([fields.x.data, fields.x.shape, [...fields.i.data]], [expected, [40, width], range(40)]);
    }
  }
});

test("fields may come in any order, and have any name", async () => {
  const texts = ['{ "a": 0, "__proto__": 1, "é": "x" }', '{ "é": "y", "a": 2, "__proto__": 3 }'];
  const data = await fromSource(source(2, (i) => JSON.parse(texts[i])));
  for (const own of [data, data.transform("a", cast("float64")).map((sample) => sample)]) {
    assert.deepEqual(
      Object.entries(await whole(own)).map(([name, field]) => [name, ...(field.data ?? field)]),
      [
        ["a", 0, 2],
        ["__proto__", 1, 3],
        ["é", "x", "y"],
      ],
    );
  }
});

test("rows that are written straight into their batch and rows that are not come out alike", async () => {
  const fields = (i) => ({
    text: `t${i}`,
    flag: i % 2 === 0,
    big: BigInt(i),
    half: { data: Uint16Array.of(i), dtype: "float16" },
    grid: [[i], [-i]],
    words: `w${i}`,
  });
  // Only a sample with its fields in the first one's order is written in place.
  const reversed = (i) => Object.fromEntries(Object.entries(fields(i)).reverse());
  const straight = await whole(source(5, fields));
  assert.deepEqual([straight.words, straight.grid.shape], [range(5).map((i) => `w${i}`), [5, 2, 1]]);
  assert.deepEqual([[...straight.big.data], [...straight.flag.data]], [range(5).map(BigInt), [1, 0, 1, 0, 1]]);
  assert.deepEqual(await whole(source(5, (i) => (i % 2 === 1 ? reversed(i) : fields(i)))), straight);
  assert.deepEqual(await whole(source(5, (i) => (i < 2 ? Promise.resolve(fields(i)) : fields(i)))), straight);
});

test("a sample that fails when it is half written leaves the others as they are", async () => {
  const broken = {
    a: Int16Array.of(9, 9),
    get b() {
      throw new Error("it broke");
    },
  };
  const data = source(4, (i) => (i % 2 === 0 ? broken : { a: Int16Array.of(i, -i), b: `s${i}` }));
  const [{ fields, indices, skipped }] = await epoch(data, { batchSize: 4, maxSkipped: 2 });
  assert.deepEqual([fields.a.data, fields.b, [...indices]], [Int16Array.of(1, -1, 3, -3), ["s1", "s3"], [1, 3]]);
  assert.deepEqual(
    skipped.map(({ index, cause }) => `${index}: ${cause.message}`),
    ["0: it broke", "2: it broke"],
  );
});

test("a misfit in the middle of a batch is named, with its field", async () => {
  const misfits = [
    [{ x: [1, "2"] }, 'sample 2: "x"[1]: expected a number, got "2"'],
    [{ x: Int8Array.of(1, 2) }, 'sample 2: "x" is int8 [2], unlike sample 0 with float64 [2]'],
    [{ x: "text" }, 'sample 2: "x" is text, unlike sample 0'],
    [{ y: [1, 2] }, 'sample 2: its fields are ["y"], unlike sample 0 with ["x"]'],
    [{ x: { data: [1], shape: new Array(9).fill(1) } }, "sample 2: a tensor has at most 8 axes"],
  ];
  for (const [misfit, words] of misfits) {
    await fails(whole(source(4, (i) => (i === 2 ? misfit : { x: [i, i] }))), "INVALID_DATA", words);
  }
});

test("one batch may hold rows of closures, of maps and of built-in data", async () => {
  const mapped = (await numbers(3)).map(({ i }) => ({ i: i.data[0] + 20 }));
  const joined = concat([source(3, (i) => ({ i: i + 10 })), mapped, await numbers(3)]);
  const loader = await DataLoader.create(joined.subset([0, 3, 6, 1, 4, 7, 2, 5, 8]), { batchSize: 9 });
  assert.deepEqual(await order(loader), [10, 20, 0, 11, 21, 1, 12, 22, 2]);
});

test("a map gets arrays of its own, which it may keep", async () => {
  const kept = [];
  const data = await fromArrays({ x: { data: Int32Array.from(range(12)), shape: [6, 2] } });
  await epoch(
    data.map(({ x }, { index }) => ((kept[index] = x.data), { x })),
    { batchSize: 6 },
  );
  assert.deepEqual(
    kept.map(({ buffer }) => [...new Int32Array(buffer)]),
    range(6).map((i) => [2 * i, 2 * i + 1]),
  );
});

test("the memory may grow between two samples of a batch", async () => {
  const engine = (await numbers(1)).openEngine();
  const get = (i) => (engine.memory.grow(1), { i, x: Int32Array.of(i) });
  const { i, x } = await whole(source(5, get));
  assert.deepEqual([[...i.data], [...x.data]], [range(5), range(5)]);
});

test("a timeout names the sample that is awaited, and not those that came at once", async () => {
  const loader = await DataLoader.create(
    source(4, (i) => (i === 2 ? new Promise(() => {}) : i === 1 ? Promise.resolve({ i }) : { i })),
    { batchSize: 4, timeout: 5 },
  );
  assert.deepEqual(await timesOutOn(loader, "sample 2:"), []);
  await loader.close();
});

test("a sample's getter may close its loader", async () => {
  let calls = 0;
  const sample = {
    a: 1,
    get b() {
      if (++calls === 2) void loader.close();
      return new Float32Array(1000);
    },
  };
  const loader = await DataLoader.create(
    source(4, () => sample),
    { batchSize: 4 },
  );
  await fails(all(loader), "CLOSED", "closed");
  assert.deepEqual(await order(await DataLoader.create(source(3))), range(3));
});
