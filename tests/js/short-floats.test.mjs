// float16 and bfloat16, which JavaScript holds as their bits.
import assert from "node:assert/strict";
import { test } from "node:test";
import { cast, fromArrays, toImageData } from "batchline";
import { source, whole } from "../support/helpers.mjs";

const floats = (...bits) => new Float32Array(Uint32Array.from(bits).buffer);
const after = async (x, ...steps) => (await whole((await fromArrays({ x })).transform("x", ...steps))).x;

test("a tie rounds to even, and anything above one rounds up", async () => {
  const cases = {
    bfloat16: [
      floats(0x3f808000, 0x3f818000, 0x3f808001, 0x7f7fffff, 0xffc00001),
      [0x3f80, 0x3f82, 0x3f81, 0x7f80, 0x7fc0],
    ],
    float16: [
      floats(0x3f801000, 0x3f803000, 0x3f801001, 0x477ff000, 0xffc00001),
      [0x3c00, 0x3c02, 0x3c01, 0x7c00, 0x7e00],
    ],
  };
  for (const [dtype, [values, bits]] of Object.entries(cases)) {
    for (const x of [values, Float64Array.from(values)]) {
      assert.deepEqual(await after(x, cast(dtype)), { data: Uint16Array.from(bits), shape: [5], dtype });
    }
  }
});

test("bfloat16 may be given, converted back and drawn", async () => {
  const x = { data: Uint16Array.of(0x3f80, 0xc020), dtype: "bfloat16" };
  assert.deepEqual([...(await after(x, cast("float32"))).data], [1, -2.5]);
  assert.deepEqual((await whole(source(2, () => ({ x })))).x.dtype, "bfloat16");
  const drawn = (dtype) => after(Float32Array.of(0, 0.5, 1, 0.25), cast(dtype));
  const [short, long] = await Promise.all(["bfloat16", "float32"].map(drawn));
  assert.deepEqual(toImageData({ ...short, shape: [2, 2] }).data, toImageData({ ...long, shape: [2, 2] }).data);
});
