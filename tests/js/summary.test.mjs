import assert from "node:assert/strict";
import { test } from "node:test";
import { fromArrays, fromCsv, fromSource, normalize, oneHot, reshape } from "batchline";
import { nested } from "../support/formats.mjs";
import { counter, fails, range, source, whole } from "../support/helpers.mjs";

const plain = ({ mean, std }) => [[...mean], [...std]];

test("column gives one field for all samples, of built-in data and of closures", async () => {
  const data = await fromCsv(
    new Blob([
      `n,t\n${range(9000)
        .map((n) => `${n},t${n}\n`)
        .join("")}`,
    ]),
  );
  assert.deepEqual(await data.column("n"), { data: Float64Array.from(range(9000)), shape: [9000], dtype: "float64" });
  assert.deepEqual(await data.subset([7, 2]).column("t"), ["t7", "t2"]);
  assert.deepEqual(await data.subset([]).column("t"), []);
  const own = await fromSource(source(3, async (i) => ({ i, ragged: new Uint8Array(i) })));
  assert.deepEqual(nested(await own.column("i")), [0, 1, 2]);
  await fails(own.column("ragged"), "INVALID_DATA", 'sample 1: "ragged" is uint8 [1], unlike');
  for (const dataset of [data, own]) await fails(dataset.column("z"), "INVALID_OPTION", 'there is no field "z"');
  await fails((await fromSource(counter(3))).column("i"), "INVALID_OPTION", "has a length");
});

test("moments leaves out NaN, keeps its digits far from zero, and feeds normalize", async () => {
  const rows = range(20_000).flatMap((row) => [1e9 + (row % 2), row < 2 ? 4 * row : NaN, 5]);
  const data = await fromArrays({ x: { data: rows, shape: [20_000, 3] } });
  const moments = await data.moments("x");
  assert.deepEqual(plain(moments), [
    [1e9 + 0.5, 2, 5],
    [0.5, 2, 0],
  ]);
  const { x } = await whole(data.transform("x", normalize({ ...moments, fill: 0 })).subset([1, 2]));
  assert.deepEqual(nested(x), [
    [1, 1, 0],
    [-1, 0, 0],
  ]);
});

test("moments finds the channels of images and volumes", async () => {
  const of = async (shape, value) => {
    const data = range(shape.reduce((a, b) => a * b)).map(value);
    return plain(await (await fromArrays({ x: { data, shape: [1, ...shape] } })).moments("x"))[0];
  };
  assert.deepEqual(await of([5, 6, 3], (at) => at % 3), [0, 1, 2]);
  assert.deepEqual(await of([2, 5, 6], (at) => Math.floor(at / 30)), [0, 1]);
  assert.deepEqual(await of([2, 1, 2, 2], (at) => at >> 2), [0, 1]);
  assert.deepEqual(await of([2, 2], (at) => at), [1.5]);
});

test("oneHot and reshape change each sample, before and after a closure", async () => {
  const data = await fromArrays({ x: { data: range(12), shape: [2, 6] }, y: Uint8Array.of(2, 0) });
  for (const dataset of [data, data.map((sample) => sample)]) {
    const { x, y } = await whole(dataset.transform("x", reshape([-1, 2, 1])).transform("y", oneHot(["a", "b", "c"])));
    assert.deepEqual(
      [x.shape, [...x.data], y.dtype, nested(y)],
      [
        [2, 3, 2, 1],
        range(12),
        "float32",
        [
          [0, 0, 1],
          [1, 0, 0],
        ],
      ],
    );
    await fails(
      whole(dataset.transform("y", oneHot(2))),
      "INVALID_DATA",
      "sample 0: a label is 2, but one-hot takes 0 to 1",
    );
  }
  await fails(
    () => data.transform("x", reshape([4, -1])),
    "INVALID_DATA",
    "cannot turn a sample's shape [6] into [4, -1]",
  );
});
