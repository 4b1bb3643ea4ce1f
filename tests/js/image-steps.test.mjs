import assert from "node:assert/strict";
import { test } from "node:test";
import { centerCrop, channelsFirst, colorJitter, fromArrays, randomFlip, resize } from "batchline";
import { fails, whole } from "../support/helpers.mjs";

test("steps take their argument and their options, for fields that are listed together", async () => {
  const picture = { data: Uint8Array.of(0, 0, 0, 100, 100, 100), shape: [1, 1, 2, 3] };
  const data = (await fromArrays({ image: picture, mask: picture })).transform(
    ["image", "mask"],
    resize([1, 4], { interpolation: "byRole" }),
    randomFlip({ p: 1 }),
    centerCrop([1, 2]),
    colorJitter({ brightness: [2, 2] }),
    channelsFirst(),
  );
  const { image, mask } = await whole(data);
  assert.deepEqual(image, { data: Uint8Array.of(150, 50, 150, 50, 150, 50), shape: [1, 3, 1, 2], dtype: "uint8" });
  assert.deepEqual(mask.data, Uint8Array.of(100, 0, 100, 0, 100, 0));
});

test("a step refuses its options when it is made", async () => {
  await fails(() => colorJitter({ hue: 0.6 }), "INVALID_OPTION", "from -0.5 to 0.5");
  await fails(() => resize([1, 2, 3]), "INVALID_OPTION", "a side, or [height, width]");
});
