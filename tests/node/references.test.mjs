// The steps beside the libraries whose meanings they have.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as batchline from "batchline";
import { fails, range, whole } from "../support/helpers.mjs";
import { REFERENCES, distance } from "../support/references.mjs";
import { rows, throughGrid } from "../support/volumes.mjs";
import { MODELS, lacksModels } from "../support/writers.mjs";

const { fromArrays, preprocess, randomErasing } = batchline;
const { pictures, erasedParts, volumes, modelInputs } = REFERENCES;

/** A step, from what a pipeline has of it. */
function stepOf(written) {
  const [[name, options]] = Object.entries(written);
  const { size, ...others } = options;
  return size ? batchline[name](size, others) : batchline[name](options);
}

/** A dataset in which one sample comes `count` times. */
async function repeated(sample, count) {
  const one = Object.entries(sample).map(([name, { data, shape }]) => [name, { data, shape: [1, ...shape] }]);
  return (await fromArrays(Object.fromEntries(one))).subset(Array(count).fill(0));
}

for (const { steps, outcomes } of pictures.cases) {
  test(`${JSON.stringify(steps[0])} is within a level of its reference, and each outcome is as likely`, async () => {
    const [names, size] = [Object.keys(outcomes[0].fields), outcomes.length > 1 ? 4000 : 1];
    const data = (await repeated(pictures.inputs, size)).transform(names, ...steps.map(stepOf));
    const [fields, counts] = [await whole(data, { seed: 1 }), outcomes.map(() => 0)];
    const isNear = (own, image) => image.every((level, at) => Math.abs(level - own.fields.image.data[at]) <= 1);
    // Outcomes that look alike are counted as the first of them.
    const place = (image) => outcomes.findIndex((own) => isNear(own, image));
    assert.deepEqual(fields.image.shape.slice(1), outcomes[0].fields.image.shape);
    for (const [row, image] of rows([{ fields, size }], "image").entries()) {
      assert.ok(place(image) >= 0, `sample ${row} is like none of the reference's`);
      counts[place(image)] += 1;
    }
    for (const [at, count] of counts.entries()) {
      const chance = outcomes.reduce((sum, own) => sum + (place(own.fields.image.data) === at) * own.chance, 0);
      assert.ok(Math.abs(count - size * chance) <= 4 * Math.sqrt(size * chance), `${count} of outcome ${at}`);
    }
    for (const name of names.slice(1))
      assert.ok(distance(fields[name].data, outcomes[0].fields[name].data) < 1e-3, `${name}: ${fields[name].data}`);
  });
}

test("randomErasing's rectangles are distributed as torchvision's, and it erases half of the samples", async () => {
  const [size, image] = [8000, { data: new Uint8Array(1000).fill(1), shape: [20, 50] }];
  const fields = await whole((await repeated({ image }, size)).transform("image", randomErasing()), { seed: 1 });
  const parts = rows([{ fields, size }], "image")
    .filter((levels) => levels.includes(0))
    .map((levels) => {
      const [first, last] = [levels.indexOf(0), levels.lastIndexOf(0)];
      const [top, left] = [Math.floor(first / 50), first % 50];
      const [height, width] = [Math.floor(last / 50) + 1 - top, (last % 50) + 1 - left];
      assert.equal(levels.filter((level) => level === 0).length, height * width);
      return [top, left, height, width];
    });
  assert.ok(Math.abs(parts.length / size - 0.5) < 0.02);
  for (const at of range(4)) {
    const mean = parts.reduce((sum, part) => sum + part[at], 0) / parts.length;
    const deviation = Math.hypot(...parts.map((part) => part[at] - mean)) / Math.sqrt(parts.length);
    const slack = 0.06 * erasedParts.deviation[at];
    assert.ok(
      distance([mean, deviation], [erasedParts.mean[at], erasedParts.deviation[at]]) < slack,
      `${mean} ± ${deviation}`,
    );
  }
});

test("volumes come out with MONAI's voxels and affines, from straight, oblique and sheared ones", async () => {
  for (const { affine, steps, fields } of volumes.cases) {
    const subject = { scan: { ...volumes.inputs.scan, affine }, seg: { ...volumes.inputs.seg, affine } };
    for (const [name, expected] of Object.entries(fields)) {
      const result = await throughGrid(subject, { scan: steps.map(stepOf) }, name);
      const [what, largest] = [`${name} after ${JSON.stringify(steps)} from ${affine}`, Math.max(...expected.data)];
      assert.deepEqual(result.shape, expected.shape, what);
      assert.ok(distance(result.affine, expected.affine) < 1e-6, `the affine of ${what}`);
      assert.ok(
        distance(result.data, expected.data) <= 1e-5 * largest,
        `${what}: ${distance(result.data, expected.data)}`,
      );
    }
  }
});

/** The picture that make_references.py has. */
function pattern([height, width]) {
  const data = Uint8Array.from({ length: height * width * 3 }, (_, at) => {
    const [y, x, channel] = [Math.floor(at / 3 / width), Math.floor(at / 3) % width, at % 3];
    const square = (Math.floor(x / 7) + Math.floor(y / 5)) % 2;
    return 20 + ((x * (2 + channel) + y * (5 - channel) + ((x * y) % 31) + square * 60) % 211);
  });
  return { data, shape: [height, width, 3] };
}

test("preprocess gives what transformers does for ViT, DINOv2 and ResNet-50", { skip: lacksModels }, async () => {
  for (const { model, size, stride, shape, values, level } of modelInputs) {
    const steps = await preprocess(`${MODELS}/${model}/preprocessor_config.json`);
    const { image } = await (await repeated({ image: pattern(size) }, 1)).transform("image", ...steps).get(0);
    const levels =
      distance(
        image.data.filter((_, at) => at % stride === 0),
        values.data,
      ) / level;
    assert.ok(
      levels < 1.01 && `${image.shape}` === `${shape}`,
      `${model} on ${size}: ${levels} levels, ${image.shape}`,
    );
  }
});

test("preprocess names the key that it cannot honour", async () => {
  const config = (more) => new Blob([JSON.stringify({ image_processor_type: "ViTImageProcessor", ...more })]);
  assert.equal((await preprocess(config({ do_pad: false, do_resize: false }))).length, 2);
  for (const [key, value] of [
    ["do_pad", true],
    ["resample", 1],
    ["size", { shortest_edge: 800, longest_edge: 1333 }],
    ["image_processor_type", "DetrImageProcessor"],
  ])
    await fails(preprocess(config({ [key]: value })), "FORMAT", `cannot honour "${key}"`);
  await fails(preprocess(new Blob(['{"hidden_size": 768}'])), "FORMAT", "this is no preprocessor_config.json");
});
