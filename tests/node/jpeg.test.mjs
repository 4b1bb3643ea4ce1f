// The decoder of baseline JPEG beside Pillow, and scaled decoding.
import assert from "node:assert/strict";
import { test } from "node:test";
import { centerCrop, fromImages, letterbox, randomCrop, randomFlip, randomResizedCrop, resize } from "batchline";
import { join } from "../support/formats.mjs";
import { epoch, range, whole } from "../support/helpers.mjs";
import { run } from "../support/node.mjs";
import { PYTHON } from "../support/writers.mjs";

/** For each [width, height, noise, mode, options]: the file that Pillow saves, and the upright RGB pixels that it reads from that. */
function savedByPillow(cases) {
  const program = `
import io, json, sys
import numpy as np
from PIL import Image, ImageOps
for width, height, noise, mode, options in json.loads(sys.argv[1]):
    y, x = np.mgrid[:height, :width]
    waves = np.stack([np.sin(x / 23 + y / 41), np.sin(x / 37 - y / 29), np.cos(y / 19)], -1) * 100 + 128
    # The noise grows down the picture, so that its parts differ in the lengths of their codes.
    waves += np.random.default_rng(1).normal(0, noise, waves.shape) * (y / height)[..., None]
    exif, saved = Image.Exif(), io.BytesIO()
    exif[274] = options.pop("orientation", 1)
    Image.fromarray(waves.clip(0, 255).astype(np.uint8)).convert(mode).save(saved, "JPEG", exif=exif, **options)
    print(saved.getvalue().hex(), ImageOps.exif_transpose(Image.open(saved)).convert("RGB").tobytes().hex())`;
  const lines = run(PYTHON, ["-c", program, JSON.stringify(cases)], { maxBuffer: 1 << 29 }).split("\n");
  return lines.map((line) => line.split(" ").map((hex) => Buffer.from(hex, "hex")));
}

const KINDS = [0, 8, 90].flatMap((noise) =>
  [
    ["RGB", { subsampling: 0, quality: 100 }],
    ["RGB", { subsampling: 1, quality: 90, optimize: true }],
    ["RGB", { subsampling: 2, quality: 20 }],
    ["RGB", { subsampling: 2, quality: 95, restart_marker_rows: 1 }],
    ["RGB", { subsampling: 0, restart_marker_blocks: 7 }],
    ["RGB", { subsampling: 0, restart_marker_blocks: 500 }],
    ["L", { quality: 98, optimize: true }],
    ["L", { restart_marker_blocks: 1 }],
  ].map(([mode, options]) => [251, 203, noise, mode, options]),
);
const imageOf = async (file, ...steps) => {
  const data = await fromImages([file]);
  return (await whole(steps.length > 0 ? data.transform("image", ...steps) : data)).image;
};
const distances = (a, b) => Array.from(a.data, (level, at) => Math.abs(level - b.data[at]));
const mean = (values) => values.reduce((a, b) => a + b) / values.length;

test("baseline JPEGs of each kind give Pillow's pixels, whole and in part", async () => {
  const narrow = [1, 5, 17, 33].flatMap((side) => ["RGB", "L"].map((mode) => [side, 34 - side, 30, mode, {}]));
  const cases = [...KINDS, ...narrow];
  for (const [at, [file, expected]] of savedByPillow(cases).entries()) {
    const [width, height, , mode] = cases[at];
    assert.ok(expected.equals((await imageOf(file)).data), JSON.stringify(cases[at]));
    if (mode === "L") {
      const { image } = await whole(fromImages([file], { channels: 1 }));
      assert.ok(Buffer.from(image.data).equals(expected.filter((_, byte) => byte % 3 === 0)));
    }
    if (width < 251) continue;
    const rows = range(37).map((y) => expected.subarray(3 * (((height - 37) / 2 + y) * width + 100)).subarray(0, 153));
    assert.ok(Buffer.concat(rows).equals((await imageOf(file, centerCrop([37, 51]))).data), JSON.stringify(cases[at]));
  }
});

test("a JPEG that has lost bytes from anywhere in its scan is an error whatever the crop and the scale", async () => {
  const noisy = KINDS.filter(([, , noise, , { quality }]) => noise === 90 && quality >= 90);
  for (const [file] of savedByPillow(noisy)) {
    const places = range(12).map((at) => 700 + Math.floor(((file.length - 1500) * at) / 11));
    const data = await fromImages(places.map((at) => join(file.subarray(0, at), file.subarray(at + 600))));
    for (const step of [randomCrop(1), resize([9, 9], { scaledDecoding: true })]) {
      const [{ skipped }] = await epoch(data.transform("image", step), { batchSize: 12, maxSkipped: 12 });
      assert.deepEqual(
        skipped.map(({ code }) => code),
        Array(12).fill("FORMAT"),
      );
    }
  }
});

test("scaled decoding gives nearly the same picture in the same place, however the file is turned", async () => {
  const cases = range(8).map((at) => [
    403,
    301,
    0,
    at === 4 ? "L" : "RGB",
    { quality: 95, orientation: at + 1, subsampling: at % 3 },
  ]);
  for (const [at, [file]] of savedByPillow(cases).entries()) {
    for (const steps of [
      (options) => [resize(140, options)],
      (options) => [centerCrop([205, 211]), randomFlip({ p: 1 }), resize([50, 45], options)],
      (options) => [resize(60, { interpolation: "bicubic", ...options })],
      (options) => [letterbox(36, options)],
      (options) => [randomResizedCrop(40, options)],
    ]) {
      const data = await fromImages([file]);
      const [exact, scaled] = await Promise.all(
        [{}, { scaledDecoding: true }].map(async (options) => {
          const [{ fields }] = await epoch(data.transform("image", ...steps(options)), { seed: at });
          return fields.image;
        }),
      );
      // Moved by a third of one of its pixels, the picture would be off by more than this.
      const off = mean(distances(exact, scaled));
      assert.deepEqual(scaled.shape, exact.shape);
      assert.ok(off > 0 && off < (scaled.shape[1] === 36 ? 4 : 2), `${steps}, orientation ${at + 1}: ${off}`);
    }
  }
});

test("scaled decoding changes nothing where the picture is not twice too large, or is no baseline JPEG", async () => {
  const [[baseline], [progressive]] = savedByPillow([{}, { progressive: true }].map((own) => [99, 80, 9, "RGB", own]));
  for (const [file, size] of [
    [baseline, [41, 20]],
    [progressive, 10],
  ])
    assert.deepEqual(await imageOf(file, resize(size, { scaledDecoding: true })), await imageOf(file, resize(size)));
});

test("a JPEG without its end marker is scaled too", async () => {
  const [[file]] = savedByPillow([[203, 161, 0, "RGB", { subsampling: 0, quality: 95 }]]);
  const [sound, bare] = await Promise.all(
    [file, file.subarray(0, -2)].map((own) => imageOf(own, resize(40, { scaledDecoding: true }))),
  );
  assert.ok(mean(distances(sound, bare)) < 1);
});
