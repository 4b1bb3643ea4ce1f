import assert from "node:assert/strict";
import { fromCsv, fromImages, fromNpy, fromNpz, fromTar } from "batchline";
import { eachFile, sha256 } from "../support/conformance.mjs";
import { epoch, fails, whole } from "../support/helpers.mjs";
import { run } from "../support/node.mjs";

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

/** Pillow clips 16-bit grey on its way to RGB, so this takes the high byte of what it has stored. */
const HIGH_BYTES = `
import sys
from PIL import Image
print(bytes(level >> 8 for level in Image.open(sys.argv[1]).getdata() for _ in "RGB").hex())`;

for (const format of ["jpeg", "png", "webp"]) {
  eachFile(format, async (path, { mode, rgb, rgb_exif_transposed: upright = rgb }) => {
    const { image } = await whole(fromImages([path]));
    const expected =
      mode === "I;16" ? sha256(Buffer.from(run("/usr/bin/python3", ["-c", HIGH_BYTES, path]), "hex")) : upright.sha256;
    assert.deepEqual([image.shape.slice(1), sha256(image.data)], [upright.shape, expected]);
  });
}

eachFile("webdataset", async (path, { keys, first, last, cls_sum: labelSum, pixel_sum: pixelSum }) => {
  for (const preload of [true, false]) {
    const data = await fromTar(path, { preload });
    const samples = (await epoch(data)).map(({ fields }) => fields);
    assert.deepEqual(
      samples.map((_, at) => data.name(at)),
      keys,
    );
    for (const [sample, expected] of [
      [samples[0], first],
      [samples.at(-1), last],
    ]) {
      for (const [name, member] of Object.entries(expected).filter(([name]) => name !== "key")) {
        if (name === "png") assert.equal(sha256(sample.image.data.filter((_, at) => at % 3 === 0)), member.sha256);
        else
          assert.equal(
            Buffer.from(name === "cls" ? String(sample.label.data) : sample[name].data).toString("hex"),
            member.hex,
          );
      }
    }
    const sum = (name) => samples.reduce((total, sample) => sample[name].data.reduce((a, b) => a + b, total), 0);
    if (labelSum) assert.deepEqual([sum("label"), sum("image")], [labelSum, 3 * pixelSum]);
  }
});
