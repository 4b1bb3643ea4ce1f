import assert from "node:assert/strict";
import { test } from "node:test";
import {
  centerCrop,
  channelsFirst,
  convertBoxes,
  dropEmptyBoxes,
  fromArrays,
  fromSource,
  letterbox,
  normalize,
  randAugment,
  randomAffine,
  randomCrop,
  randomFlip,
  randomResizedCrop,
  resize,
  trivialAugment,
} from "batchline";
import { epoch, fails, range, source, whole } from "../support/helpers.mjs";

const [HEIGHT, WIDTH, BOX] = [60, 80, [30, 20, 50, 36]];
const isInside = (at) => at % WIDTH >= 30 && at % WIDTH < 50 && at >= 20 * WIDTH && at < 36 * WIDTH;
const image = { data: new Uint8Array(HEIGHT * WIDTH * 3), shape: [HEIGHT, WIDTH, 3] };
const mask = { data: Uint8Array.from(range(HEIGHT * WIDTH), isInside), shape: [HEIGHT, WIDTH, 1] };

/** The box around the ones of a mask. */
function around({ data, shape: [, , width] }) {
  const places = range(data.length).filter((at) => data[at]);
  const [xs, ys] = [places.map((at) => at % width), places.map((at) => Math.floor(at / width))];
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs) + 1, Math.max(...ys) + 1];
}

test("a box and a point stay on their object through every step that moves pixels", async () => {
  const data = await fromSource(source(25, () => ({ image, mask, boxes: [BOX], points: [[40, 28]] })));
  for (const step of [
    resize([90, 50], { interpolation: "bicubic" }),
    centerCrop([70, 16]),
    randomCrop(64, { padding: 5 }),
    randomResizedCrop(48, { scale: [0.5, 1] }),
    randomFlip({ axes: [0, 1] }),
    letterbox(96),
    randomAffine({ degrees: 40, translate: 0.1, scale: [0.8, 1.2], shear: 10 }),
    randAugment({ numOps: 1 }),
    trivialAugment({ numMagnitudeBins: 9 }),
  ]) {
    for (const { fields } of await epoch(data.transform(["image", "mask", "boxes", "points"], step), { seed: 3 })) {
      const [box, [x, y], [, height, width]] = [[...fields.boxes.data], fields.points.data, fields.mask.shape];
      assert.ok(box.every((side, at) => side >= 0 && side <= (at % 2 ? height : width)));
      // Where a slanted object leaves the picture, its box is larger than what can be seen of it.
      const isCut = step.name === "trivialAugment" && (box[0] * box[1] === 0 || box[2] === width || box[3] === height);
      const seen = around(fields.mask);
      assert.ok(isCut || box.every((side, at) => Math.abs(side - seen[at]) <= 2), `${step.name}: ${box} for ${seen}`);
      assert.ok(isCut || fields.mask.data[Math.round(y) * width + Math.round(x)] === 1, `${step.name}: ${x}, ${y}`);
    }
  }
});

test("dropEmptyBoxes takes the rows of the other fields with it, from samples with none or many", async () => {
  const data = await fromArrays({
    image: { data: new Uint8Array(3 * image.data.length), shape: [3, ...image.shape] },
    boxes: [[[0, 0, 20, 60], BOX, [55, 5, 80, 15]], [], [[70, 50, 80, 60]]],
    kinds: [[7, 8, 9], [], [6]],
  });
  const cropped = data.transform(["image", "boxes"], centerCrop(40));
  const pad = { boxes: { value: -1 }, kinds: { value: -1 } };
  const { boxes, kinds } = await whole(cropped.transform(["boxes", "kinds"], dropEmptyBoxes()), { pad });
  assert.deepEqual(
    [boxes.shape, [...boxes.data.slice(0, 8)]],
    [
      [3, 2, 4],
      [10, 10, 30, 26, 35, 0, 40, 5],
    ],
  );
  assert.deepEqual([...kinds.data], [8, 9, -1, -1, -1, -1]);
  const uneven = await fromArrays({ boxes: [[BOX, BOX]], kinds: [[1, 2, 3]] });
  await fails(whole(uneven.transform(["boxes", "kinds"], dropEmptyBoxes())), "INVALID_DATA", '"kinds"');
});

test("labels and any number of instance masks go through one transform with their boxes", async () => {
  const counts = [0, 1, 2, 7];
  const boxes = counts.map((count) => range(count).map((at) => (at % 2 ? BOX : [0, 0, 5, 5])));
  const masks = counts.map((count) => ({
    data: Uint8Array.from(range(count * HEIGHT * WIDTH), (at) => isInside(at % (HEIGHT * WIDTH))),
    shape: [count, HEIGHT, WIDTH],
  }));
  const columns = { image: counts.map(() => image), masks, boxes, kinds: counts.map((count) => range(count)) };
  const sample = (index) => Object.fromEntries(Object.entries(columns).map(([name, own]) => [name, own[index]]));
  for (const data of [await fromArrays(columns), await fromSource(source(4, sample))]) {
    const steps = [
      centerCrop(40),
      resize([20, 20]),
      randomFlip({ p: 0 }),
      normalize({ scale: 2 }),
      channelsFirst(),
      dropEmptyBoxes(),
    ];
    for (const [index, count] of counts.entries()) {
      const own = await data.transform(Object.keys(columns), ...steps).get(index);
      const kept = range(count).filter((at) => at % 2);
      assert.deepEqual([[...own.kinds.data], own.masks.shape], [kept, [kept.length, 20, 20]]);
      if (count === 2) assert.deepEqual(around(own.masks), [...own.boxes.data]);
    }
  }
});

test("dropEmptyBoxes leaves a mask whose channel has been put first", async () => {
  const data = await fromSource(source(1, () => ({ image, mask, boxes: [[0, 0, 5, 5]] })));
  const own = await data
    .transform(["image", "mask", "boxes"], centerCrop(40), channelsFirst(), dropEmptyBoxes())
    .get(0);
  assert.deepEqual(
    [own.mask.shape, own.boxes.shape],
    [
      [1, 40, 40],
      [0, 4],
    ],
  );
});

test("boxes with a width and a height are refused, until convertBoxes has made corners of them", async () => {
  const picture = { data: image.data, shape: [1, ...image.shape] };
  for (const [from, box] of Object.entries({ xywh: [30, 20, 20, 16], cxcywh: [40, 28, 20, 16] })) {
    const data = await fromArrays({ image: picture, boxes: [[box]] });
    const flipped = (...steps) => data.transform(["image", "boxes"], ...steps, randomFlip({ p: 1 })).get(0);
    await fails(flipped(), "INVALID_DATA", "use convertBoxes first");
    assert.deepEqual((await flipped(convertBoxes(from))).boxes.data, Float32Array.of(30, 20, 50, 36));
    await fails(() => data.transform("image", convertBoxes(from)), "INVALID_OPTION", "needs a field of boxes");
  }
});
