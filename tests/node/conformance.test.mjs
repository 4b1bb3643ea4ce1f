import assert from "node:assert/strict";
import { fromCsv, fromNpy, fromNpz } from "batchline";
import { eachFile, sha256 } from "../support/conformance.mjs";
import { fails, whole } from "../support/helpers.mjs";

const KINDS = { b: "bool", i: "int", u: "uint", f: "float" };

async function checkArray(open, name, { dtype: [, kind, ...size], shape, ...expected }) {
  const refusal = shape.length === 0 ? "scalar" : { c: "complex", V: "structured", O: "pickle" }[kind];
  if (refusal) return fails(open(), "FORMAT", refusal);
  for (const preload of [true, false]) {
    const field = await (await open(preload)).column(name);
    if (kind === "U") assert.deepEqual(field, expected.first);
    else
      assert.deepEqual(
        [field.shape, field.dtype, sha256(field.data)],
        [shape, KINDS[kind] + (kind === "b" ? "" : 8 * size.join("")), expected.sha256],
      );
  }
}

eachFile("npy", async (path, expected) => {
  if (path.endsWith(".npy")) return checkArray((preload) => fromNpy({ x: path }, { preload }), "x", expected);
  for (const [name, array] of Object.entries(expected)) {
    await checkArray((preload) => fromNpz(path, { fields: [name], preload }), name, array);
  }
});

eachFile("csv", async (path, { rows, shape, columns }) => {
  const fields = await whole(fromCsv(path, rows && { types: "string" }));
  if (rows) {
    const row = (_, at) => Object.fromEntries(Object.entries(fields).map(([name, strings]) => [name, strings[at]]));
    return assert.deepEqual(Object.values(fields)[0].map(row), rows);
  }
  assert.deepEqual(Object.keys(fields), Object.keys(columns));
  for (const [name, { dtype, missing, first, last, sum, distinct }] of Object.entries(columns)) {
    const values = Array.from(dtype === "str" ? fields[name] : fields[name].data, (value) =>
      value === "" || Number.isNaN(value) ? "nan" : value,
    );
    const present = values.filter((value) => value !== "nan");
    assert.deepEqual(
      [values.length, values.length - present.length, values[0], values.at(-1)],
      [shape[0], missing, first, last],
    );
    if (dtype === "str") assert.equal(new Set(present).size, distinct);
    else assert.ok(Math.abs(present.reduce((a, b) => a + b) - sum) < 1e-6);
  }
});
