// Drives the page "Your data", and runs the code that it shows on the same files.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { ROOT, launch } from "../support/chromium.mjs";
import { zip } from "../support/formats.mjs";
import { run } from "../support/node.mjs";
import { freshProject } from "../support/project.mjs";
import { HTML, drop, onSite, press, text } from "../support/site.mjs";

const [browser, home] = [await launch(), freshProject()];
after(() => browser.close());

const sound = (name) => readFileSync(`${ROOT}/tests/files/sounds/${name}`);
const copies = {
  [`photos/${HTML}`]: "images/cat",
  "photos/dog": "images/dog",
  "splits/train/images/a.jpg": "images/cat/baseline.jpg",
  "splits/train/masks/a.jpg": "images/cat/baseline.jpg",
  "splits/val/images/b.jpg": "images/cat/baseline.jpg",
  "hub/train-0.parquet": "files/notes.parquet",
  "hub/test-0.parquet": "files/notes.parquet",
  "coco/a.jpg": "images/cat/baseline.jpg",
  "words/yes/a.wav": "files/sounds/second.wav",
  "words/no/b.mp3": "files/sounds/stereo.mp3",
};
for (const name of ["pairs.zip", "notes.parquet", "tokenizer.json", "masks.tar"]) copies[name] = `files/${name}`;
for (const [to, from] of Object.entries(copies)) cpSync(`${ROOT}/tests/${from}`, `${home}/${to}`, { recursive: true });
const FILES = {
  [`photos/dog/${HTML}.jpg`]: "no photograph",
  [`${HTML}.csv`]: `${HTML};kind\n1,5;${HTML}\n2,5;b\n`,
  "coco/metadata.jsonl": JSON.stringify({ file_name: "a.jpg", objects: { bbox: [[20, 20, 10, 10]] } }),
  "rows.jsonl": `${JSON.stringify({ [HTML]: HTML, n: [1] })}\n{"n": [1, 2]}\n`,
  "words.zip": await zip({ "yes/a.wav": sound("second.wav"), "no/b.wav": sound("second.wav") }),
  "labelled.zip": await zip({
    "images/7.jpg": readFileSync(`${home}/coco/a.jpg`),
    "labels.csv": "id,kind\n3,dog\n7,cat\n",
  }),
  "table.zip": await zip({ "a.csv": ",a,y\n0,1,u\n1,2,v\n" }),
  "broken.csv": "a,b\n1,2\n3,4\n5\n",
  "old.data": Buffer.from("é,y,notes\n1,u,\n2,v,\n", "latin1"),
  "sales.xlsx": "PK",
};
mkdirSync(`${home}/coco`, { recursive: true });
for (const [name, content] of Object.entries(FILES)) writeFileSync(`${home}/${name}`, content);

const give = (page, ...names) => drop(page, ...names.map((name) => `${home}/${name}`));

/** The control must have been brought forward, if `isAsked`. */
async function set(page, option, value, isAsked = true) {
  const control = page.locator(`${isAsked ? ".asked " : ""}[name=${option}]`);
  if ((await control.evaluate(({ tagName }) => tagName)) === "SELECT") return control.selectOption(value);
  await control.fill(value);
  await control.blur();
}

/** The downloaded program, and the downloaded pipeline in its place, must give the fields that the page shows. */
async function runShownCode(page) {
  const download = (id) => page.$eval(`#${id}-file`, async ({ href }) => (await fetch(href)).text());
  const [code, pipeline, shapes] = [
    await download("code"),
    await download("pipeline"),
    await page.textContent("#shapes"),
  ];
  const opening = `import { DataLoader, fromPipeline } from "batchline"; const data = await fromPipeline(${JSON.stringify(pipeline)});`;
  const expected = new Set(shapes.split(" · ").map((field) => field.split(": ")[0]));
  for (const program of [code, opening + code.slice(code.indexOf("const loader"))]) {
    writeFileSync(`${home}/example.mjs`, program);
    const lines = run(process.execPath, ["example.mjs"], { cwd: home }).split("\n");
    assert.deepEqual(new Set(lines.map((line) => line.replace(/ (text|[\d x]+)$/, ""))), expected, program);
  }
}

/** How many of the first canvas's pixels have the yellow of a box. */
const yellowPixels = (page) =>
  page.$eval("canvas", (canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Uint32Array(data.buffer).filter((pixel) => pixel === 0xff00ffff).length;
  });

const JOBS = {
  async pictures(page, look, check) {
    await look("empty");
    await press(page, "#some-pictures");
    await text(page, "#status", /24 samples in 3 classes. Batch 1 of 2, epoch 1/);
    await look("pictures");
    await page.uncheck("#crop");
    await text(page, "#code", /letterbox\(160\)/);
    await give(page, "photos");
    await text(page, "#status", /5 samples in 2 classes/);
    assert.deepEqual((await page.locator("figcaption").allTextContents()).sort(), [HTML, HTML, "dog", "dog"]);
    assert.ok((await page.textContent("#skipped")).includes(`dog/${HTML}.jpg`));
    assert.equal(await page.locator("img").count(), 0);
    await check();
    await press(page, "#next");
    await text(page, "#status", /epoch 2/);
    await press(page, "#some-masks");
    await text(page, "#shapes", /mask: uint8 \[12, 160, 160, 1\].*boxes: float32 \[12, 1, 4\]/);
    assert.ok((await yellowPixels(page)) > 100);
    await look("masks");
    await give(page, "pairs.zip");
    await text(page, "#shapes", /^image: uint8 \[8, 160, 160, 3\] · mask: uint8 \[8, 160, 160, 1\]$/);
    await check();
    await give(page, "coco");
    await text(page, "#skipped, #error", /use convertBoxes/);
    await set(page, "convertBoxes", "xywh");
    await text(page, "#shapes", /objects.bbox: float32 \[1, 1, 4\]/);
    assert.ok((await yellowPixels(page)) > 20);
    await check();
    await give(page, "labelled.zip");
    await text(page, "figcaption", /^7 · cat$/);
    await check();
    await give(page, "splits");
    await text(page, "#error", /train/);
    await set(page, "folder", "train");
    await text(page, "#shapes", /^image: uint8 \[1, 160, 160, 3\] · mask: uint8 \[1, 160, 160, 3\]$/);
    await check();
    await give(page, "masks.tar");
    await text(page, "#code", /fromTar/);
    await check();
  },

  async tables(page, look, check) {
    await page.setInputFiles("#files", `${home}/${HTML}.csv`);
    await text(page, "#status", /2 of 2 rows/);
    assert.deepEqual(await page.locator("#batch th").allTextContents(), ["y", HTML]);
    await check();
    await press(page, "#a-table");
    await text(page, "#status", /flats.csv/);
    await page.selectOption("#label", "area");
    await text(page, "#shapes", /x: float32 \[12, 6\] · y: float32 \[12\]/);
    await look("table");
    await page.click("summary");
    await set(page, "encoding", "windows-1252", false);
    await text(page, "#code", /label: "area".*windows-1252/);
    await set(page, "missing", "error", false);
    await text(page, "#error", /flats.csv.*missing/);
    assert.deepEqual([await page.isVisible("#result"), await page.locator("#batch *").count()], [false, 0]);
    await look("error");
    await give(page, "broken.csv");
    await text(page, "#error", /broken.csv.*row 4/);
    await give(page, "old.data");
    await text(page, "#error", /give its encoding/);
    await set(page, "encoding", "windows-1252");
    await text(page, "#status", /2 of 2 rows are complete. Left out .*: notes/);
    await give(page, "rows.jsonl");
    await text(page, "#error", /rows.jsonl.*missing/);
    await set(page, "missing", "nan");
    await text(page, "#shapes", /n: int64 \[2, 2\]/);
    assert.equal(await page.locator("img").count(), 0);
    await check();
    await give(page, "table.zip");
    await text(page, "#error", /member/);
    await set(page, "member", "a.csv");
    await text(page, "#code", /features: \["a"\]/);
    await give(page, "sales.xlsx");
    await text(page, "#error", /sales.xlsx is a spreadsheet.*takes pictures or sound/);
  },

  async text(page, look, check) {
    await press(page, "#some-text");
    await text(page, "#shapes", /^x: int32 \[12, 48\]/);
    const colours = await page.$$eval(".packed li:first-child span", (all) =>
      all.map((one) => getComputedStyle(one).backgroundColor),
    );
    assert.ok(colours.length > 1 && new Set(colours).size === colours.length);
    await look("text");
    await give(page, "hub");
    await text(page, "#notes", /Not read.*test-0.parquet/);
    await text(page, "#status", /^40 samples/);
    await look("parquet");
    await check();
    await give(page, "tokenizer.json");
    await text(page, ".packed", /\[CLS\]/);
    await check();
  },

  async sound(page, look, check) {
    await press(page, "#some-sound");
    await text(page, "#shapes", /audio: float32 \[12, 64, 151\]/);
    await look("sound");
    await give(page, "words");
    await text(page, "#error", /set sampleRate/);
    await set(page, "sampleRate", "16000");
    await text(page, "#status", /2 samples in 2 classes/);
    await check();
    await give(page, "words.zip");
    await text(page, "#code", /fromAudio\("words.zip"\)/);
    await check();
  },
};

for (const isolated of [true, false]) {
  for (const [name, drive] of Object.entries(JOBS)) {
    test(`${name} ${isolated ? "with" : "without"} COOP/COEP`, async () => {
      const modules = await onSite(browser, "data", isolated, async (page, look) => {
        await text(page, "#accepted", /Parquet/);
        // The code is the same without those headers.
        await drive(page, look, () => isolated && runShownCode(page));
      });
      assert.deepEqual(modules, [isolated ? "threads.wasm" : "plain.wasm"]);
    });
  }
}
