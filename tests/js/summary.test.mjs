import assert from "node:assert/strict";
import { test } from "node:test";
import { fromArrays, fromCsv, fromSource, normalize, oneHot, reshape } from "batchline";
import { nested } from "../support/formats.mjs";
import { counter, fails, source, whole } from "../support/helpers.mjs";

test("column gives a typed array or strings, of built-in data and of closures", async () => {
  const data = await fromCsv(new Blob(["n,t\n5,a\n6,b\n"]));
  assert.deepEqual(await data.column("n"), { data: Float64Array.of(5, 6), shape: [2], dtype: "float64" });
  assert.deepEqual(await data.column("t"), ["a", "b"]);
  assert.deepEqual(await data.subset([]).column("t"), []);
  const own = await fromSource(source(3, async (i) => ({ i, ragged: new Uint8Array(i) })));
  assert.deepEqual(nested(await own.column("i")), [0, 1, 2]);
  await fails(own.column("ragged"), "INVALID_DATA", 'sample 1: "ragged" is uint8 [1], unlike');
  await fails(own.column("z"), "INVALID_OPTION", 'there is no field "z"');
  await fails((await fromSource(counter(3))).column("i"), "INVALID_OPTION", "has a length");
});

test("moments feeds normalize, and oneHot and reshape work after a closure", async () => {
  const data = await fromArrays({ x: { data: [1, 10, 3, 30], shape: [2, 2] }, y: Uint8Array.of(1, 0) });
  const steps = [normalize(await data.moments("x")), reshape([-1, 1])];
  const { x, y } = await whole(
    data
      .map((sample) => sample)
      .transform("x", ...steps)
      .transform("y", oneHot(["a", "b"])),
  );
  assert.deepEqual(x, { data: Float32Array.of(-1, -1, 1, 1), shape: [2, 2, 1], dtype: "float32" });
  assert.deepEqual(y.data, Float32Array.of(0, 1, 1, 0));
});
