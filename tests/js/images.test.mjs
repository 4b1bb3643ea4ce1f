import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, centerCrop, fromImages, fromTar, resize } from "batchline";
import { IMAGES, augmented, digest } from "../support/digest.mjs";
import { nested, png, tar } from "../support/formats.mjs";
import { GOLDEN } from "../support/golden.mjs";
import { HAS_THREADS, bytesAt, epoch, fails, range, whole } from "../support/helpers.mjs";

const FILES = await Promise.all(IMAGES.map(async (path) => new File([await bytesAt(`tests/images/${path}`)], path)));
const MODES = HAS_THREADS ? ["threads", "workers", "inline"] : ["workers", "inline"];
const DOT = await png(1, 1, [9]);

/** As a folder input gives them. */
const inFolder = (...paths) =>
  paths.map((path) =>
    Object.defineProperty(new File([DOT], path.split("/").at(-1)), "webkitRelativePath", { value: `root/${path}` }),
  );

test("an augmented epoch has the same bytes in every mode, also when a closure follows", async () => {
  const [data, options] = await augmented(FILES);
  for (const mode of MODES) {
    for (const dataset of [data, data.map((sample) => sample)]) {
      const loader = await DataLoader.create(dataset, { ...options, mode });
      assert.deepEqual([loader.mode, await digest(loader)], [mode, GOLDEN.images]);
      assert.equal(loader.stats().busyShare > 0, mode !== "inline");
      await loader.close();
    }
  }
});

test("in every mode, damaged files are skipped and reported, and one more than allowed is an error", async () => {
  const file = async (at) => new File([at % 40 === 7 ? FILES[0].slice(0, 900) : await png(1, 1, [at])], `${at}.jpg`);
  const data = (await fromImages(await Promise.all(range(100).map(file)))).transform("image", resize([2, 2]));
  for (const mode of MODES) {
    const batches = await epoch(data, { batchSize: 16, maxSkipped: 3, mode });
    assert.deepEqual(
      batches.flatMap(({ fields }) => nested(fields.image).map((image) => image[1][1][2])),
      range(100).filter((at) => at % 40 !== 7),
    );
    assert.deepEqual(
      batches.flatMap(({ skipped }) => skipped.map(({ file }) => file)),
      ["7.jpg", "47.jpg", "87.jpg"],
    );
    await fails(
      epoch(data, { batchSize: 16, maxSkipped: 2, mode }),
      "FORMAT",
      "sample 87 (87.jpg): the JPEG of 900 bytes is damaged or cut short",
    );
  }
});

test("classes come from a folder input's paths or from the files' names, and bare bytes are an image too", async () => {
  const labelled = async (files, options) => {
    const data = await fromImages(files, options);
    return Array.from((await data.column("label")).data, (label, at) => `${data.name(at)}: ${data.classes[label]}`);
  };
  assert.deepEqual(await labelled(inFolder("b/1.png", "a/old/2.png", "notes.TXT")), ["a/old/2.png: a", "b/1.png: b"]);
  assert.deepEqual(Object.keys((await fromImages(inFolder("1.png"))).schema), ["image"]);
  assert.deepEqual(await labelled([new File([DOT], "z/b/1"), new File([DOT], "a/2")]), ["z/b/1: b", "a/2: a"]);
  assert.deepEqual((await whole(fromImages([DOT]))).image.data, Uint8Array.of(9, 9, 9));
  await fails(fromImages(inFolder("a/1.png"), { classes: ["b"] }), "INVALID_DATA", "root/a/1.png: none of its folders");
  await fails(fromImages("https://127.0.0.1/images/"), "INVALID_OPTION", "cannot be listed");
});

test("a batch of many megabytes arrives whole, and its memory is reused", async () => {
  const data = (await fromImages(FILES)).transform("image", centerCrop(1000));
  const loader = await DataLoader.create(data, { batchSize: 4 });
  const expected = (await whole(data, { workers: 0 })).image.data;
  for (let round = 0; round < 3; round++) {
    for await (const batch of loader) {
      assert.ok(
        batch.fields.image.data.every((value, at) => value === expected[at]) && batch.fields.image.data.length === 12e6,
      );
      batch.release();
    }
  }
  // In mode `workers`, parcels and the pieces of a first batch are buffers too. With no reuse, each batch would take three.
  const most = (loader.mode === "workers" ? 6 : 2) * (loader.options.maxJobs + 2);
  for (let round = 0; round < most && loader.mode === "workers"; round++)
    for await (const batch of loader) batch.release();
  assert.ok(loader.stats().allocations <= most);
  await loader.close();
});

test("a shard in memory gives named samples, whose padding may have a mask", async () => {
  const data = await fromTar(tar(Object.entries({ "a.png": DOT, "b.png": await png(1, 2, [5, 7]) })));
  const { image, rows } = await whole(data, { pad: { image: { mask: "rows" } } });
  assert.deepEqual([data.name(1), image.shape, [...rows.data]], ["b", [2, 2, 1, 3], [1, 0, 1, 1]]);
});
