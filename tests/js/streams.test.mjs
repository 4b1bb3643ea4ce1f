// What is particular to JavaScript about streams and mixes. The engine's tests have their orders and their checkpoints.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, fromArrays, fromChunks, fromModule, fromNpy, fromPipeline, fromTar, mix, resize } from "batchline";
import { gzip, npy, png, tar } from "../support/formats.mjs";
import { storedPipeline } from "../support/golden.mjs";
import {
  all,
  epoch,
  fails,
  inCheckout,
  numbers,
  order,
  range,
  sorted,
  source,
  take,
  whole,
} from "../support/helpers.mjs";

const picture = await png(2, 1, [0, 200]);
const shard = (first, count) =>
  tar(
    range(count, first).flatMap((i) => [
      [`${i}.png`, picture],
      [`${i}.cls`, `${i}`],
    ]),
  );
const labels = async () =>
  (await fromTar([shard(0, 5), new Blob([await gzip(shard(5, 7))])], { stream: true, window: 6 })).rename({
    label: "i",
  });
const chunks = (more) =>
  fromChunks({ length: 3, load: (chunk) => range(chunk + 2, 10 * chunk).map((i) => ({ i })), ...more });
const rowsOf = (batches) => batches.map(({ fields }) => [...fields.i.data]);

test("a stream has a schema and no length, and its indices are each record's shard and number", async () => {
  const data = await labels();
  assert.deepEqual([data.length, data.schema.image.shape], [Infinity, [null, null, 3]]);
  const loader = await DataLoader.create(data, { batchSize: 6 });
  assert.deepEqual([loader.length, [...(await all(loader))[0].indices]], [Infinity, [0, 1, 2, 3, 4, 2 ** 32]]);
  assert.deepEqual([...(await data.column("i")).data], range(12));
  await fails(data.get(0), "INVALID_OPTION", "get needs indexed data, not a stream");
  await fails(
    DataLoader.create(data, { worldSize: 2 }),
    "INVALID_OPTION",
    "give epochSize for the same number of batches on each, or unevenRanks",
  );
});

test("a stream of NPY files takes a list for each field", async () => {
  const x = [npy("|u1", [2], [1, 2]), npy("|u1", [1], [3])];
  assert.deepEqual(await order(await DataLoader.create(await fromNpy({ i: x }, { stream: true }))), [1, 2, 3]);
  await fails(fromNpy({ i: x }), "INVALID_OPTION", "only a stream");
});

test("a filter takes a condition or a function, after steps or functions, in every mode", async () => {
  const data = (await labels()).transform("image", resize([2, 2]));
  const doubled = data.map((sample) => ({ ...sample, i: 2 * sample.i.data[0] }));
  for (const options of [{}, { workers: 0 }, { mode: "workers" }]) {
    const kept = async (filtered) => rowsOf(await epoch(filtered, { batchSize: 2, ...options }));
    assert.deepEqual(await kept(data.filter("i", { min: 9 })), [[9, 10], [11]]);
    assert.deepEqual(await kept(data.filter("i", async (i) => i % 5 === 0)), [[0, 5], [10]]);
    assert.deepEqual(await kept(doubled.filter("i", { oneOf: [2, 22, 3] })), [[2, 22]]);
    assert.deepEqual(await kept(data.filter("image", (image) => image.length > 2)), []);
  }
  const flawed = await data.filter("i", (i) => (i === 1 ? Promise.reject(new Error("bad")) : i < 3));
  const [{ fields, skipped }] = await epoch(flawed, { batchSize: 9, maxSkipped: 1 });
  assert.deepEqual([[...fields.i.data], skipped.map(({ code, index }) => [code, index])], [[0, 2], [["CALLBACK", 1]]]);
  await fails(() => flawed.toPipeline(), "INVALID_OPTION", "filter's function");
});

test("a function before a filter changes each sample once, and collate gets the samples as they were given", async () => {
  const data = (await chunks()).map((sample) => Object.assign(sample, { i: sample.i + 1, note: new Date(0) }));
  const [{ fields }] = await epoch(data.filter("i", { max: 11 }), { batchSize: 9, collate: (samples) => samples });
  assert.deepEqual(
    fields,
    [1, 2, 11].map((i) => ({ i, note: new Date(0) })),
  );
  assert.deepEqual(
    rowsOf(
      await epoch(
        (await chunks()).filter("i", (i) => i > 20),
        { batchSize: 9 },
      ),
    ),
    [[21, 22, 23]],
  );
});

test("fromChunks with a length is a stream, whose chunk may fail", async () => {
  assert.deepEqual(
    sorted(await order(await DataLoader.create(await chunks({ interleave: 2 }), { shuffle: true }))),
    [0, 1, 10, 11, 12, 20, 21, 22, 23],
  );
  const cause = new Error("bad");
  const flawed = await chunks({ load: async (chunk) => (chunk === 1 ? Promise.reject(cause) : [{ i: chunk }]) });
  const [{ fields, skipped }] = await epoch(flawed, { batchSize: 9, maxSkipped: 1 });
  assert.deepEqual(
    [[...fields.i.data], skipped[0].message, skipped[0].cause],
    [[0, 2], "shard 1: bad; all its records are left out", cause],
  );
  await fails(chunks({ counts: [1, 1, 1] }), "INVALID_OPTION", "either counts, or else length");
  await fails(chunks({ length: 0 }), "INVALID_OPTION", "from 1 to");
});

test("your function is told the loader's epoch, and draws by the record's pass", async () => {
  const data = (await chunks()).map(({ i }, { epoch, random }) => ({ i, epoch, r: random() }));
  const column = async (epochSize, name) => {
    const loader = await DataLoader.create(data, { batchSize: 3, epochSize, seed: 1 });
    const batches = [];
    while (batches.length < 6) batches.push(...(await all(loader)));
    return batches.flatMap(({ fields }) => [...fields[name].data]);
  };
  assert.deepEqual(
    await column(6, "epoch"),
    range(18).map((at) => Math.floor(at / 6)),
  );
  assert.deepEqual(await column(6, "r"), await column(18, "r"));
  assert.equal(new Set(await column(6, "r")).size, 18);
});

test("restore takes the checkpoints of all ranks", async () => {
  const data = await labels();
  const ranks = (worldSize) =>
    Promise.all(
      range(worldSize).map((rank) =>
        DataLoader.create(data, { shuffle: true, seed: 1, rank, worldSize, unevenRanks: true }),
      ),
    );
  const [before, after, seen] = [await ranks(3), await ranks(2), []];
  for (const loader of before) seen.push(...rowsOf(await take(loader, 2)).flat());
  for (const loader of after) {
    loader.restore(before.map((old) => old.save()));
    seen.push(...(await order(loader)));
  }
  assert.deepEqual([sorted(seen), after[0].options.unevenRanks], [range(12), true]);
  await fails(() => after[0].restore([before[0].save(), "x"]), "INVALID_OPTION", "checkpoint 1");
  await fails(() => after[0].restore([]), "INVALID_OPTION", "at least one");
});

test("mix takes arrays, your own sources and streams, and says which each row is from", async () => {
  const indexed = mix([await numbers(3), source(1, () => ({ i: 9 }))], { weights: [3, 1] });
  const { i, source: from } = await whole(indexed);
  assert.deepEqual([indexed.length, [...i.data], [...from.data], from.dtype], [4, [0, 9, 1, 2], [0, 1, 0, 0], "int32"]);
  const streamed = mix([await fromArrays({ i: [-1] }), await chunks(), await chunks({ load: () => [{ i: -2 }] })]);
  const rows = await whole(streamed, { shuffle: true });
  const own = (number) => sorted(new Set(rows.i.data.filter((_, at) => rows.source.data[at] === number)));
  assert.deepEqual([streamed.length, own(0), own(1).length, own(2)], [Infinity, [-1], 9, [-2]]);
  await fails(() => indexed.split([0.5, 0.5]), "INVALID_OPTION", "split its sources");
  await fails(() => mix([indexed], { weight: [1] }), "INVALID_OPTION", "its options are weights");
});

test("a module in a mix of streams draws the same on its workers as on this thread", async () => {
  const module = await fromModule(inCheckout("tests/support/module.mjs"), { length: 4 });
  const draws = await chunks({ load: (_, { random }) => [{ r: random() }] });
  const data = mix([module.select("r"), draws], { weights: [3, 1] });
  const [here, there] = [await whole(data, { seed: 1, workers: 0 }), await whole(data, { seed: 1, workers: 2 })];
  assert.deepEqual(there, here);
  assert.equal(new Set(here.r.data).size, here.r.data.length);
});

test("a mix and a filtered stream are written as the pipelines that they were read from", async () => {
  for (const name of ["mix", "stream"]) {
    const text = (await fromPipeline(await storedPipeline(name))).toPipeline();
    assert.ok((name === "mix" ? /"weights": \[0.7, 0.3\]/ : /"stream": true[^]*"filter"/).test(text));
    assert.equal((await fromPipeline(text)).toPipeline(), text);
  }
});
