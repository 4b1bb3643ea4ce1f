import assert from "node:assert/strict";
import { test } from "node:test";
import { concat, fromCsv } from "batchline";
import { nested } from "../support/formats.mjs";
import { fails, whole } from "../support/helpers.mjs";

const open = (content, options) => fromCsv(new File([content], "t.csv"), options);
const TABLE = "mass,town,kind\n1.5,Köln,cat\nNA,Bonn,dog\n7,Köln,ant\n";
const MODEL = { label: "kind", categorical: ["town"], missing: "nan" };

test("a table's numbers come as typed arrays and its text as strings, in the order of its columns", async () => {
  assert.deepEqual(Object.entries(await whole(open(TABLE))), [
    ["mass", { data: Float64Array.of(1.5, NaN, 7), shape: [3], dtype: "float64" }],
    ["town", ["Köln", "Bonn", "Köln"]],
    ["kind", ["cat", "dog", "ant"]],
  ]);
});

test("classes, categories and features are properties, which composed datasets keep", async () => {
  const data = await open(TABLE, MODEL);
  for (const { classes, categories, features } of [
    data,
    data.split([0.5, 0.5])[1].map((sample) => sample),
    concat([data, data]),
  ]) {
    assert.deepEqual(
      [classes, categories, features],
      [["ant", "cat", "dog"], { town: ["Bonn", "Köln"] }, ["mass", "town=Bonn", "town=Köln"]],
    );
  }
});

test("a second table takes the first one's properties as options, or the first one itself as like", async () => {
  const [train] = (await open(TABLE, MODEL)).split([0.5, 0.5]);
  for (const options of [
    { ...MODEL, classes: train.classes, categories: train.categories, missing: undefined },
    { like: train },
  ]) {
    const { x, y } = await whole(open("mass,town,kind\n2,Köln,dog\n", options));
    assert.deepEqual([nested(x), nested(y)], [[[2, 0, 1]], [2]]);
  }
  await fails(open(TABLE, { like: {} }), "INVALID_OPTION", "like: expected a dataset");
});
