import assert from "node:assert/strict";
import { test } from "node:test";
import * as batchline from "batchline";
import { nested } from "../support/formats.mjs";
import { fails, range, whole } from "../support/helpers.mjs";

const {
  DataLoader,
  cast,
  centerCrop,
  channelsFirst,
  colorJitter,
  fromArrays,
  normalize,
  randomCrop,
  randomFlip,
  randomResizedCrop,
  reshape,
  resize,
} = batchline;

const tensor = (shape, value = (at) => at, type = Uint8Array) => ({
  data: type.from(range(shape.reduce((a, b) => a * b)), value),
  shape: [1, ...shape],
});

/** `count` draws of the steps on one sample. */
async function draws(fields, steps, count = 1) {
  const data = (await fromArrays(fields)).subset(Array(count).fill(0));
  return whole(data.transform(Object.keys(fields), ...steps), { seed: 1 });
}

const once = async (x, ...steps) => nested((await draws({ x }, steps)).x)[0];

test("centerCrop rounds and pads as torchvision does", async () => {
  assert.deepEqual(await once(tensor([2, 5]), centerCrop([1, 2])), [[2, 3]]);
  assert.deepEqual(
    await once(
      tensor([1, 2], (at) => at + 1),
      centerCrop([2, 5]),
    ),
    [
      [0, 1, 2, 0, 0],
      [0, 0, 0, 0, 0],
    ],
  );
});

test("randomCrop reaches every place, padding included, equally often", async () => {
  const { x } = await draws(
    { x: tensor([1, 3], (at) => at + 1) },
    [randomCrop([1, 2], { padding: [2, 0, 1, 0] })],
    5000,
  );
  const counts = {};
  for (const [row] of nested(x)) counts[row] = (counts[row] ?? 0) + 1;
  assert.deepEqual(Object.keys(counts).sort(), ["0,0", "0,1", "1,2", "2,3", "3,0"]);
  assert.ok(Object.values(counts).every((count) => Math.abs(count - 1000) < 120));
  await fails(once(tensor([2, 2]), randomCrop(3)), "INVALID_DATA", "does not fit");
});

test("randomFlip turns the width by default, and each listed axis by its own draw", async () => {
  assert.deepEqual(await once(tensor([1, 2, 3]), randomFlip({ p: 1 })), [
    [
      [3, 4, 5],
      [0, 1, 2],
    ],
  ]);
  assert.deepEqual(await once(tensor([1, 1, 5]), randomFlip({ p: 1 })), [[[4, 3, 2, 1, 0]]]);
  const corners = nested((await draws({ x: tensor([2, 2]) }, [randomFlip({ axes: [0, 1] })], 4000)).x).map(
    ([[corner]]) => corner,
  );
  assert.ok(range(4).every((value) => Math.abs(corners.filter((corner) => corner === value).length - 1000) < 120));
});

test("resize keeps the ratio for one number, and a label map keeps its labels", async () => {
  assert.deepEqual((await draws({ x: tensor([30, 47, 3]) }, [resize(20)])).x.shape, [1, 20, 31, 3]);
  assert.deepEqual(
    await once(
      tensor([1, 2], (at) => 100 * at),
      resize([1, 4]),
    ),
    [[0, 25, 75, 100]],
  );
  assert.deepEqual(
    await once(
      tensor([1, 2], (at) => 100 * at),
      resize([1, 4], { interpolation: "nearest" }),
    ),
    [[0, 0, 100, 100]],
  );
  const { a, seg, mask } = await draws(
    Object.fromEntries(
      ["a", "seg", "mask"].map((name) => [name, tensor(name === "seg" ? [1, 2] : [1, 2, 3], (at) => (at ? 100 : 0))]),
    ),
    [resize([1, 4])],
  );
  assert.deepEqual(
    [a, seg, mask].map(({ data }) => data.includes(25)),
    [true, false, false],
  );
});

test("fields that are listed together share each draw, and must then be of one size", async () => {
  const place = tensor([40, 50], (at) => at, Int32Array);
  const image = tensor([40, 50, 3], (at) => [Math.floor(at / 150), Math.floor(at / 3) % 50, 0][at % 3]);
  const steps = [
    randomResizedCrop(8, { scale: [0.1, 0.5] }),
    randomFlip(),
    randomCrop(6),
    colorJitter({ brightness: [1, 1.001] }),
  ];
  const fields = await draws({ image, place }, steps, 200);
  const near = (number, at) =>
    Math.hypot(fields.image.data[3 * at] - Math.floor(number / 50), fields.image.data[3 * at + 1] - (number % 50)) <
    1.5;
  assert.ok(fields.place.data.every(near) && new Set(fields.place.data).size > 1000);
  await fails(
    draws({ image, place: tensor([20, 25]) }, steps),
    "INVALID_DATA",
    '"image" is [40, 50] and "place" is [20, 25]',
  );
});

test("randomResizedCrop keeps to its scale and ratio, and falls back on the centre", async () => {
  const parts = async (shape, options) => {
    const { x } = await draws({ x: tensor(shape, (at) => at, Int32Array) }, [randomResizedCrop(shape, options)], 200);
    return nested(x).map((rows) => [rows[0][0], new Set(rows.map((row) => row[0])).size, new Set(rows[0]).size]);
  };
  const drawn = await parts([50, 50], { scale: [0.2, 0.4], ratio: [1, 2] });
  const range = (of) =>
    [Math.min(...drawn.map(of)), Math.max(...drawn.map(of))].map((end) => Math.round(10 * end) / 10);
  assert.deepEqual(
    [range(([, h, w]) => (h * w) / 2500), range(([, h, w]) => w / h)],
    [
      [0.2, 0.4],
      [1, 2],
    ],
  );
  assert.deepEqual((await parts([3, 100], { scale: [0.9, 1] }))[0], [48, 3, 4]);
});

test("colorJitter changes each of its four things", async () => {
  const pixels = { data: Uint8Array.of(200, 100, 0, 0, 0, 0), shape: [1, 1, 2, 3] };
  const jittered = async (name, amount) => (await once(pixels, colorJitter({ [name]: [amount, amount] }))).flat(2);
  assert.deepEqual(await jittered("brightness", 1.5), [255, 150, 0, 0, 0, 0]);
  assert.deepEqual(await jittered("contrast", 0), [59, 59, 59, 59, 59, 59]);
  assert.deepEqual(await jittered("saturation", 0), [118, 118, 118, 0, 0, 0]);
  assert.deepEqual(await jittered("hue", 1 / 3), [0, 200, 100, 0, 0, 0]);
  await fails(() => colorJitter({ hue: 0.6 }), "INVALID_OPTION", "from -0.5 to 0.5");
});

test("fused steps give what they give one at a time", async () => {
  const data = await fromArrays({ x: tensor([60, 70, 3], (at) => (at * at) % 251) });
  const steps = [
    normalize({ mean: [1, 2, 3], std: [2, 4, 8] }),
    channelsFirst(),
    randomFlip({ axes: [0, 1, 2], p: 1 }),
    centerCrop([64, 50]),
    cast("int16"),
    resize([33, 41]),
  ];
  for (let first = 0; first < steps.length; first++) {
    for (const chain of [steps, steps.toReversed()].map((list) => [...list.slice(first), ...list.slice(0, first)])) {
      for (const last of [[], [reshape([-1])]]) {
        const apart = [...chain, ...last].reduce(
          (dataset, step) => dataset.transform("x", step),
          data.map((sample) => sample),
        );
        assert.deepEqual(await whole(data.transform("x", ...chain, ...last)), await whole(apart));
      }
    }
  }
});

test("ranks need a seed for random steps, and a step refuses what it cannot take", async () => {
  const data = await fromArrays({ x: tensor([4, 4]), y: [1] });
  await fails(
    DataLoader.create(data.transform("x", randomFlip()), { worldSize: 2 }),
    "INVALID_OPTION",
    "seed is required",
  );
  await fails(() => data.transform("y", resize(3)), "INVALID_OPTION", '"y": resize needs an image of 2 or 3 axes');
  await fails(() => data.transform("x", resize(0)), "INVALID_OPTION", "sides from 1");
  await fails(() => resize([1, 2, 3]), "INVALID_OPTION", "a side, or [height, width]");
  await fails(() => data.transform("x", randomFlip({ axes: [2] })), "INVALID_OPTION", "axes of [4, 4]");
});
