// The examples of whole recipes: a pretrained model, a detector's batches, scans of different spacings, and keywords.
import assert from "node:assert/strict";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, test } from "node:test";
import { fromImages } from "batchline";
import { range } from "../support/helpers.mjs";
import { run } from "../support/node.mjs";
import { REFERENCES } from "../support/references.mjs";
import { MODELS, PYTHON, lacksModels } from "../support/writers.mjs";

const home = mkdtempSync(`${tmpdir()}/batchline-`);
after(() => rmSync(home, { recursive: true }));
const example = (name, ...args) => run(process.execPath, [`bindings-wasm/examples/${name}.mjs`, ...args]).split("\n");

test("ResNet-50 gives each photograph the class that it has in Python", { skip: lacksModels }, () => {
  run(PYTHON, ["tests/support/resnet.py", `${MODELS}/resnet-50`, home]);
  for (const name of ["config.json", "preprocessor_config.json"])
    copyFileSync(`${MODELS}/resnet-50/${name}`, `${home}/${name}`);
  const seen = example("pretrained", home, "/usr/share/backgrounds/mate/nature").map((line) => JSON.parse(line));
  assert.deepEqual(
    seen.map(({ file, label }) => [file, label]),
    Object.entries(REFERENCES.topClasses).map(([file, { label }]) => [file, label]),
  );
  for (const { file, chance } of seen)
    assert.ok(Math.abs(chance - REFERENCES.topClasses[file].chance) < 0.02, `${file}: ${chance}`);
});

test("the boxes that the example draws hold their objects, and no object lacks one", async () => {
  const coco = { images: [], annotations: [] };
  for (const id of range(12)) {
    // Each picture has up to three rectangles, each in the primary colour of its kind.
    const [width, height] = [200 + 20 * id, 300 - 11 * id];
    const found = range(id % 4).map((kind) => ({
      image_id: id,
      category_id: kind,
      bbox: [5 + 65 * kind, 9 + 40 * kind, 55, 60 + id],
    }));
    const pixels = new Uint8Array(3 * width * height);
    for (const {
      category_id: kind,
      bbox: [left, top, columns, rows],
    } of found)
      for (const y of range(rows, top)) for (const x of range(columns, left)) pixels[3 * (y * width + x) + kind] = 255;
    writeFileSync(`${home}/${id}.ppm`, Buffer.concat([Buffer.from(`P6 ${width} ${height} 255\n`), pixels]));
    coco.images.push({ id, file_name: `${id}.ppm` });
    coco.annotations.push(...found);
  }
  writeFileSync(`${home}/coco.json`, JSON.stringify(coco));
  const boxes = example("detection", home, `${home}/coco.json`, `${home}/sheet.ppm`).map((line) => JSON.parse(line));
  const { data } = (await (await fromImages([readFileSync(`${home}/sheet.ppm`)])).get(0)).image;
  const areas = boxes.map(() => 0);
  for (let at = 0; at < data.length; at += 3) {
    const colour = [...data.subarray(at, at + 3)];
    if (colour.filter((level) => level > 30).length !== 1 || Math.max(...colour) < 150) continue;
    const [x, y, kind] = [(at / 3) % 768, Math.floor(at / 3 / 768), colour.findIndex((level) => level > 30)];
    const own = boxes.findIndex(
      (box) => box.row === 4 * Math.floor(y / 192) + Math.floor(x / 192) && box.kind === kind,
    );
    const [left, top, right, bottom] = boxes[own].box;
    assert.ok(x % 192 >= left - 1 && x % 192 <= right && y % 192 >= top - 1 && y % 192 <= bottom, `${x}, ${y}`);
    areas[own] += 1 / (right - left) / (bottom - top);
  }
  assert.ok(boxes.length > 12 && areas.filter((share) => share > 0.55).length >= boxes.length - 3, String(areas));
});

test("the prediction for a scan lies on its atlas, as nibabel reads both", () => {
  const output = example("scans", "/usr/share/mricron/templates/inia19-t1-brain.nii.gz", `${home}/prediction.nii.gz`);
  const program = `
import nibabel, numpy
own, atlas = nibabel.load("${home}/prediction.nii.gz"), nibabel.load("/usr/share/mricron/templates/inia19-NeuroMaps.nii.gz")
assert own.shape == atlas.shape and numpy.allclose(own.affine, atlas.affine)
found, true = own.get_fdata() > 0, atlas.get_fdata() > 0
print(2 * (found & true).sum() / (found.sum() + true.sum()))`;
  const dice = Number(run("/usr/bin/python3", ["-c", program]));
  assert.ok(dice > 0.85, `Dice is ${dice} after ${output}`);
});

test("the keyword spotter knows over 90% of the words in voices that it has not heard", () => {
  const [line] = example("keywords", `${home}/words`);
  assert.ok(Number(line.match(/160 clips of new voices: ([\d.]+)%/)[1]) > 90, line);
});
