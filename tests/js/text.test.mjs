// Plain text, JSONL, tokenizing, packing and bucketing.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  DataLoader,
  cast,
  fromArrays,
  fromChunks,
  fromJsonl,
  fromParquet,
  fromPipeline,
  fromSource,
  fromText,
  loadTokenizer,
  mix,
  tokenize,
} from "batchline";
import { all, epoch, fails, inCheckout, range, sorted, source, take, whole } from "../support/helpers.mjs";

const file = (text, name = "a.jsonl") => new File([text], name);
const gzipped = (text) => new Response(new Blob([text]).stream().pipeThrough(new CompressionStream("gzip"))).blob();
const plain = (value) =>
  typeof value === "string" ? value : [value.dtype, value.shape, ...Array.from(value.data, Number)];
const samplesOf = async (data, options) =>
  (await epoch(data, { batchSize: 99, collate: (samples) => samples, ...options })).flatMap(({ fields }) =>
    fields.map((sample) => Object.fromEntries(Object.entries(sample).map(([name, value]) => [name, plain(value)]))),
  );
const rowsOf = (batches, name) =>
  batches.flatMap(({ fields: { [name]: field }, size }) =>
    range(size).map((row) => [...field.data.subarray(row * field.shape[1], (row + 1) * field.shape[1])]),
  );
const TOKENIZER = inCheckout("tests/files/tokenizer.json");

test("text comes by lines, paragraphs or files, however its lines end", async () => {
  const clean = "one\n two\n\n \nthree é\n";
  const expected = { line: ["one", " two", "three é"], paragraph: ["one\n two", "three é"], file: [clean] };
  for (const saved of [
    clean,
    `\ufeff${clean.replaceAll("\n", "\r\n")}`,
    clean.replaceAll("\n", "\r"),
    await gzipped(clean),
  ]) {
    for (const [by, texts] of Object.entries(expected)) {
      for (const stream of [false, true])
        assert.deepEqual((await whole(fromText(file(saved), { by, stream }))).text, texts);
    }
  }
  assert.deepEqual((await whole(fromText([file("a"), file(""), file("b")]))).text, ["a", "b"]);
  await fails(fromText(file(Uint8Array.of(97, 10, 233, 10), "a.txt")), "FORMAT", "a.txt: line 2: it is not UTF-8");
  await fails(fromText(file(Uint8Array.of(255, 254, 97, 0))), "FORMAT", "UTF-16");
  await fails(fromText(file("\n\n")), "FORMAT", "no samples");
});

const RECORDS = [
  { n: 1, x: 1, ok: true, s: 'a"}\\', ids: [1, 2], meta: { year: 9 }, boxes: [] },
  { n: -2, x: 0.5, ok: false, s: "é\n", ids: [], meta: { year: 8 }, boxes: [[1, 2]] },
];
const LINES = RECORDS.map((record) => JSON.stringify(record));

test("JSONL reads the same however it was saved", async () => {
  const reversed = JSON.stringify(Object.fromEntries(Object.entries(RECORDS[1]).reverse()));
  const expected = await samplesOf((await fromJsonl(file(`${LINES.join("\n")}\n`))).subset([1]));
  assert.deepEqual(expected, [
    {
      n: ["int64", [], -2],
      x: ["float64", [], 0.5],
      ok: ["bool", [], 0],
      s: "é\n",
      ids: ["int64", [0]],
      "meta.year": ["int64", [], 8],
      boxes: ["int64", [1, 2], 1, 2],
    },
  ]);
  for (const saved of [
    `\ufeff${LINES.join("\r\n")}\r\n`,
    `\n${LINES.join("\n \n\n")}`,
    `${LINES[0]}\n${reversed}`,
    JSON.stringify(RECORDS),
    JSON.stringify(RECORDS, null, 2),
    await gzipped(LINES.join("\n")),
  ]) {
    for (const stream of [false, true])
      assert.deepEqual((await samplesOf(fromJsonl(file(saved), { stream }))).slice(1), expected);
  }
});

test("a record that does not fit is an error that names its line", async () => {
  for (const [text, words] of [
    ['{"a":1}\n\n{"a":1', "a.jsonl: line 3: it is no JSON record"],
    ['{"a":1}\n{"b":1}', 'line 1: "b" has a missing value'],
    ['{"a":1}\n{"a":"x"}', 'line 2: "a" holds strings here, but whole numbers before: give its type in types'],
    ['{"a":["x"]}', '"a" holds lists of strings'],
    ['{"a":[[1],[1,2]]}', "is no array"],
    ['{"a":[1,[2]]}', "nested unevenly"],
    ['{"a":1}\n{"a":[1]}', 'line 2: "a": its values lie within 1 lists'],
    ['{"a":1,"a":2}', '"a" twice'],
    ['{"a":null}', '"a" shows no value'],
    ['{"a":0.5}\n{"a":9007199254740993}', "it holds 9007199254740993, but its type is float64"],
    ['[{"a":1},\n{"a":2}', "line 2: the file is cut short"],
    ['[{"a":1}]\n[{"a":2}]', "something follows"],
    ['{"a":123456789012345678901234}', "whole numbers of over 64 bits"],
    ["[1, 2]", "no object"],
    ['{\n"data": []\n}', "each record must be on one line"],
  ])
    await fails(fromJsonl(file(text)), "FORMAT", words);
});

test("columns, types and missing settle what JSONL leaves open", async () => {
  const text = '{"id":7,"n":1,"tags":["x"],"m":null}\n{"id":"b","m":{"k":"v"}}';
  const options = { columns: ["n", "id", "m"], types: { id: "string" } };
  assert.deepEqual(await samplesOf(fromJsonl(file(text), { ...options, missing: "nan" })), [
    { n: ["float64", [], 1], id: "7", "m.k": "" },
    { n: ["float64", [], NaN], id: "b", "m.k": "v" },
  ]);
  const dropped = fromJsonl(file(text), { columns: ["n"], types: { n: "uint8" }, missing: "drop" });
  assert.deepEqual(await samplesOf(dropped), [{ n: ["uint8", [], 1] }]);
  await fails(fromJsonl(file('{"n":300}'), { types: { n: "uint8" } }), "FORMAT", "it holds 300");
  await fails(fromJsonl(file('{"n":70000}'), { types: { n: "float16" } }), "FORMAT", "it holds 70000");
  assert.deepEqual(await samplesOf(fromJsonl(file('{"s":"\\" NaN","n":NaN}\n{"s":"","n":1e30}'), { missing: "nan" })), [
    { s: '" NaN', n: ["float64", [], NaN] },
    { s: "", n: ["float64", [], 1e30] },
  ]);
});

test("missing: drop does not hide a rare key, or a shard with other keys", async () => {
  await fails(
    fromJsonl(file('{"a":1}\n{"a":1}\n{"a":1,"b":1}'), { missing: "drop" }),
    "FORMAT",
    'only 1 of 3 records have "b"',
  );
  const shards = [file('{"a":1}\n{"z":1,,'), file('{"b":1}')];
  await fails(epoch(fromJsonl(shards, { missing: "drop", stream: true }), { maxSkipped: 1 }), "FORMAT", "line 1");
});

test("a stream takes its types from 1,000 records, and can skip a later misfit", async () => {
  const text = [...range(1000).map((n) => `{"n":${n}}`), '{"n":0.5}', "{", '{"n":1,"new":1}', '{"n":5}'].join("\n");
  const [{ fields, skipped }] = await epoch(fromJsonl(file(text), { stream: true }), {
    batchSize: 2000,
    maxSkipped: 3,
  });
  assert.deepEqual([fields.n.data.length, fields.n.data.at(-1)], [1001, 5n]);
  const words = [/line 1001: "n": it holds 0.5.*types/, /line 1002: it is no JSON/, /line 1003: it has "new"/];
  assert.deepEqual(
    skipped.map(({ message }, at) => words[at].test(message)),
    [true, true, true],
  );
});

test("streams of lines, paragraphs and arrays resume at any batch", async () => {
  const records = range(30).map((n) => ({ text: `${n} ${"x".repeat(n * 40)}` }));
  for (const data of [
    await fromText(file(records.map(({ text }) => text).join("\r\n")), { stream: true, window: 7 }),
    await fromText(await gzipped(records.map(({ text }) => `a\n${text}`).join("\n\n")), {
      by: "paragraph",
      stream: true,
      window: 7,
    }),
    await fromJsonl(file(JSON.stringify(records, null, 1)), { stream: true, window: 7 }),
  ]) {
    const loader = await DataLoader.create(data, { batchSize: 4, shuffle: true, seed: 1 });
    const steps = [];
    for await (const { fields } of loader) steps.push([fields.text, loader.save()]);
    for (const [at, [, checkpoint]] of steps.slice(0, -1).entries()) {
      loader.restore(checkpoint);
      assert.deepEqual(
        (await all(loader)).map(({ fields }) => fields.text),
        steps.slice(at + 1).map(([texts]) => texts),
      );
    }
    await loader.close();
  }
});

test("a tokenizer encodes, decodes, and is a step on any text", async () => {
  const tokenizer = await loadTokenizer(TOKENIZER);
  assert.deepEqual(tokenizer.encode("the loader"), [2, 4, 5, 6, 3]);
  assert.deepEqual(tokenizer.encode("the loader", { specialTokens: false, maxLength: 2, end: "[PAD]" }), [4, 0]);
  assert.deepEqual(tokenizer.encode("the loader", { maxLength: 3 }), [2, 4, 3]);
  assert.deepEqual(
    [tokenizer.decode([2, 4, 5, 6]), tokenizer.id("##er"), tokenizer.id("no")],
    ["the loader", 6, undefined],
  );
  const mapped = (await fromArrays({ n: [0] })).map(() => ({ text: "rows" }));
  assert.deepEqual(
    (await whole(mapped.transform("text", tokenize(tokenizer), cast("uint8")))).text.data,
    Uint8Array.of(2, 9, 8, 3),
  );
  await fails(() => tokenize(tokenizer, { end: "no" }), "INVALID_OPTION", "no token");
  await fails(() => tokenize(tokenizer, { maxLength: 2 }), "INVALID_OPTION", "leaves no room");
  await fails(() => tokenize("tokenizer.json"), "INVALID_OPTION", "a tokenizer that has been loaded");
  await fails(() => tokenizer.decode([99]), "INVALID_DATA", "no token 99");
  await fails(
    async () => (await fromArrays({ n: [0] })).transform("n", tokenize(tokenizer)),
    "INVALID_OPTION",
    "needs text",
  );
  await fails(loadTokenizer(file("{}", "config.json")), "FORMAT", "config.json: this is no tokenizer.json");
});

const documents = () =>
  fromArrays({
    ids: [[1, 2, 3], [], [4, 5, 6, 7, 8, 9], [10, 11]].map((ids) => Int32Array.from(ids)),
    trained: [[0, 0, 1], [], [1, 1, 1, 1, 1, 0], [1, 1]].map((flags) => Uint8Array.from(flags)),
  });

test("pack gives each token its target, its segment and its position", async () => {
  const split = await epoch((await documents()).pack("ids", { length: 4, pad: 77, lossMask: "trained" }), {
    batchSize: 2,
  });
  assert.deepEqual(
    ["x", "y", "segments", "positions"].map((name) => rowsOf(split, name).join(" | ")),
    [
      "1,2,3,4 | 5,6,7,8 | 9,10,11,77",
      "-100,3,-100,5 | 6,7,8,-100 | -100,11,-100,-100",
      "1,1,1,2 | 1,1,1,1 | 1,2,2,0",
      "0,1,2,0 | 0,1,2,3 | 0,0,1,0",
    ],
  );
  const fitted = (await documents()).pack("ids", { length: 4, strategy: "bestFit" });
  assert.deepEqual(
    [fitted.length, rowsOf(await epoch(fitted), "x").join(" | ")],
    [Infinity, "1,2,3,0 | 4,5,6,7 | 8,9,10,11"],
  );
});

test("pack takes your own data, skips a bad document, and refuses what has no tokens", async () => {
  const idsOf = ({ i }) => (i === 1 ? Promise.reject(new Error("bad")) : { ids: [i, i] });
  const chunks = await fromChunks({ length: 2, load: (chunk) => range(2, 2 * chunk).map((i) => ({ i })) });
  const part = (await fromArrays({ i: range(9) })).subset([5, 6, 7, 8]).map((_, { index }) => ({ i: index }));
  for (const data of [chunks, part]) {
    const [{ fields, skipped }] = await epoch(data.map(idsOf).pack("ids", { length: 6 }), { maxSkipped: 1 });
    assert.deepEqual([[...fields.x.data], skipped.length], [[0, 0, 2, 2, 3, 3], 1]);
  }
  const fractions = await fromChunks({ length: 1, load: () => [{ ids: [1, 0.5] }] });
  await fails(epoch(fractions.pack("ids", { length: 6 })), "INVALID_DATA", "0.5, which is no token");
  await fails(
    async () => (await fromText(file("a"))).pack("text", { length: 4 }),
    "INVALID_OPTION",
    "tokenize it first",
  );
  await fails(async () => (await documents()).pack("ids", {}), "INVALID_OPTION", "needs length");
  await fails(
    epoch((await documents()).map(({ ids }) => ({ ids, labels: ids })).pack("ids", { length: 4, lossMask: "labels" })),
    "INVALID_DATA",
    "only 0 and 1",
  );
  const empty = (await documents()).subset([1]).pack("ids", { length: 4 });
  await fails(epoch(empty, { epochSize: 1 }), "INVALID_DATA", "no document has a token");
});

test("packed text is the same in every mode, in a mix, and from its pipeline", async () => {
  const text = await fromParquet(inCheckout("tests/files/notes.parquet"), { stream: true });
  const ids = (await text.filter("id", { min: 5 })).transform("text", tokenize(await loadTokenizer(TOKENIZER)));
  const data = mix([ids.pack("text", { length: 16 }), ids.pack("text", { length: 16, strategy: "bestFit" })], {
    weights: [3, 1],
  });
  const rows = async (own, mode) => rowsOf(await epoch(own, { batchSize: 4, shuffle: true, seed: 1, mode }), "y");
  const expected = await rows(data, "inline");
  assert.ok(expected.length > 100);
  assert.deepEqual(
    [await rows(data, "workers"), await rows(await fromPipeline(data.toPipeline()))],
    [expected, expected],
  );
});

test("bucket gives each sample once, in batches of like lengths within both bounds", async () => {
  const lengthOf = (i) => 1 + ((i * 37) % 100);
  const arrays = await fromArrays({
    i: Int32Array.from(range(600)),
    ids: range(600).map((i) => new Int32Array(lengthOf(i))),
  });
  const own = source(600, (i) => ({ i, ids: new Int32Array(lengthOf(i)) }));
  const options = {
    batchSize: 8,
    shuffle: true,
    pad: { ids: { multipleOf: 2 } },
    bucket: { field: "ids", maxElements: 400 },
  };
  for (const data of [arrays, own]) {
    const batches = await epoch(data, options);
    assert.deepEqual(sorted(batches.flatMap(({ fields }) => [...fields.i.data])), range(600));
    assert.ok(batches.every(({ size, fields }) => size <= 8 && fields.ids.data.length <= 400));
    assert.ok(batches.reduce((sum, { fields }) => sum + fields.ids.data.length, 0) < 1.1 * 600 * 50.5);
  }
  const loader = await DataLoader.create(arrays, { ...options, bucket: { field: "ids", maxElements: 99 } });
  assert.equal(loader.length, Infinity);
  await fails(all(loader), "INVALID_DATA", "100 elements, which is more than bucket's maxElements of 99");
  await loader.close();
  let calls = 0;
  const growing = source(4, () => ({ ids: new Int32Array(calls++ < 4 ? 1 : 500) }));
  await fails(epoch(growing, options), "INVALID_DATA", "its lengths have changed");
  await fails(epoch(arrays, { bucket: { field: "i" } }), "INVALID_OPTION", "has a length");
  await fails(epoch(arrays, { ...options, worldSize: 2, seed: 1 }), "INVALID_OPTION", "epochSize");
});

test("bestFit looks at only a few long documents before its first row", async () => {
  let calls = 0;
  const books = source(3000, () => (calls++, { ids: new Int32Array(500_000) }));
  const loader = await DataLoader.create((await fromSource(books)).pack("ids", { length: 1024, strategy: "bestFit" }));
  await take(loader, 1);
  await loader.close();
  assert.ok(calls < 200, String(calls));
});
