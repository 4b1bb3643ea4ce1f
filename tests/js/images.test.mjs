import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, centerCrop, fromImages, fromTar, randomCrop, resize } from "batchline";
import { IMAGES, augmented, digest } from "../support/digest.mjs";
import { join, nested, png, tar } from "../support/formats.mjs";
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

test("an image is upright RGB, and unequal sizes are an error unless they are padded", async () => {
  const data = await fromImages([...FILES, await png(2, 1, [5, 7])]);
  const batches = await epoch(data);
  assert.deepEqual(
    batches.map(({ fields }) => fields.image.shape.slice(1)),
    [
      [61, 83, 3],
      [70, 50, 3],
      [75, 64, 3],
      [52, 45, 3],
      [1, 2, 3],
    ],
  );
  assert.deepEqual([...batches[4].fields.image.data], [5, 5, 5, 7, 7, 7]);
  await fails(whole(data), "INVALID_DATA", "pad evens out shapes");
  assert.deepEqual(
    Object.entries(await whole(data, { pad: { image: { mask: "rows" } } })).map(([name, { shape }]) => [name, shape]),
    [
      ["image", [5, 75, 83, 3]],
      ["rows", [5, 75]],
      ["label", [5]],
    ],
  );
});

test("a file that is cut anywhere in its pixels is an error that names it, whatever the crop", async () => {
  for (const file of FILES) {
    // A PNG's last 12 bytes are its end chunk, and a JPEG's last 2 its end marker.
    const lastEnd = file.size - (file.name.endsWith(".png") ? 13 : 3);
    const ends = range(40).map((at) => Math.floor((lastEnd * at) / 39));
    const data = await fromImages(ends.map((end) => new File([file.slice(0, end)], `${end}/${file.name}`)));
    const [{ size, skipped }] = await epoch(data.transform("image", randomCrop(1)), { batchSize: 40, maxSkipped: 40 });
    assert.deepEqual(
      [size, skipped.map((error) => [error.code, error.file])],
      [0, ends.map((end) => ["FORMAT", `${end}/${file.name}`])],
    );
  }
});

test("a crop of a JPEG is that part of the whole, and bytes between its segments do no harm", async () => {
  const bytes = new Uint8Array(await FILES[0].arrayBuffer());
  const padded = await fromImages([join(bytes.subarray(0, 20), [0, 7, 0xff], bytes.subarray(20))]);
  const data = await fromImages([bytes]);
  const crops = async (dataset, size) =>
    (await whole(dataset.subset(Array(60).fill(0)).transform("image", randomCrop(size, { padding: 2 })), { seed: 1 }))
      .image;
  for (const size of [1, [16, 17], [33, 2], 60]) assert.deepEqual(await crops(data, size), await crops(padded, size));
});

test("3 damaged files in 100 are skipped and reported, and one more than allowed is an error", async () => {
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

test("a format that is not read, and an image over the pixel limit, are reported", async () => {
  const baseline = new Uint8Array(await FILES[0].arrayBuffer());
  baseline.fill(
    0xfe,
    ...[5, 9].map((after) => after + baseline.findIndex((byte, at) => byte === 0xff && baseline[at + 1] === 0xc0)),
  );
  const cases = [
    [join([0, 0, 0, 24], "ftypheic"), "this image is HEIC, which is not read"],
    ["<html>Not found", "a web page"],
    [await png(1, 1, [0], [60_000, 60_000]), "60000 × 60000 pixels, which is over the limit"],
    [baseline, "65278 × 65278 pixels, which is over the limit"],
  ];
  for (const [content, words] of cases)
    await fails(whole(fromImages([new File([content], "a.heic")])), "FORMAT", words);
});

test("classes come from the folders, however those are nested", async () => {
  const labelled = async (files, options) => {
    const data = await fromImages(files, options);
    return Array.from((await data.column("label")).data, (label, at) => `${data.name(at)}: ${data.classes[label]}`);
  };
  assert.deepEqual(await labelled(inFolder("b/1.png", "a/old/2.png", "B/3.png", "a/.hidden/4.png", "notes.TXT")), [
    "B/3.png: B",
    "a/old/2.png: a",
    "b/1.png: b",
  ]);
  assert.deepEqual(await labelled(inFolder("a/images/1.png", "b/images/2.png")), [
    "a/images/1.png: a",
    "b/images/2.png: b",
  ]);
  assert.deepEqual(await labelled(inFolder("2.png", "1.png")), ["1.png: root", "2.png: root"]);
  assert.deepEqual(await labelled([new File([DOT], "z/b/1"), new File([DOT], "a/2")]), ["z/b/1: b", "a/2: a"]);
  const data = await fromImages(inFolder("a/x/1.png", "b/y/2.png"), { classes: ["c", "b", "a"] });
  assert.deepEqual(
    [nested(await data.column("label")), data.classes],
    [
      [2, 1],
      ["c", "b", "a"],
    ],
  );
  await fails(
    fromImages(inFolder("a/1.png"), { classes: ["b"] }),
    "INVALID_DATA",
    "root/a/1.png: none of its folders is among classes",
  );
  await fails(fromImages(inFolder("a/1.png", "2.png")), "INVALID_DATA", "root/2.png: it lies beside");
  assert.deepEqual((await fromImages(inFolder("license/1.png", "id/2.png", "LICENSE"))).classes, ["id", "license"]);
  for (const paths of [
    ["a/2023/1.png", "b/2024/2.png"],
    ["train/a/1.png", "test/2.png"],
  ])
    await fails(fromImages(inFolder(...paths)), "INVALID_DATA", "give classes");
  await fails(fromImages(inFolder("a/Thumbs.db")), "INVALID_DATA", "root has no images");
  await fails(fromImages("https://127.0.0.1/images/"), "INVALID_OPTION", "cannot be listed");
});

test("a checkpoint follows the images' relative names", async () => {
  const loader = async (...paths) => DataLoader.create(await fromImages(paths.map((path) => new File([DOT], path))));
  const saved = (await loader("x/a/1.png", "x/b/2.png")).save();
  (await loader("y/z/a/1.png", "y/z/b/2.png")).restore(saved);
  const other = await loader("x/a/1.png", "x/b/3.png");
  await fails(() => other.restore(saved), "CHECKPOINT", "other data");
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

test("the folders of splits are neither merged nor taken for classes, unless classes is given", async () => {
  const inFolders = (folders) => inFolder(...folders.split(" ").map((folder) => `${folder}/1.png`));
  for (const [folders, named] of [
    ["train/a val/b", '"train/", "val/"'],
    ["trainval test", '"test/", "trainval/"'],
    ["train holdout", '"holdout/", "train/"'],
    ["Train Test", '"Test/", "Train/"'],
    ["data/seg_train/a data/seg_test/a data/seg_pred", '"data/seg_test/", "data/seg_train/"'],
    ["training_set/a test1/a", '"test1/", "training_set/"'],
    ["train2017 val2017", '"train2017/", "val2017/"'],
    ["a/train a/valid b/train", '"a/train/", "a/valid/"'],
    ["train/a train/b unlabelled", '"train/"'],
  ])
    await fails(fromImages(inFolders(folders)), "INVALID_DATA", `open each of ${named} on its own, or give classes`);
  await fails(fromImages([new File([DOT], "train/1.png"), new File([DOT], "test/1.png")]), "INVALID_DATA", "splits");
  assert.equal((await fromImages(inFolders("train/a val/b"), { classes: ["a", "b"] })).length, 2);
  for (const classes of ["bus train truck", "bullet_train test_tube valley", "invalid valid"])
    assert.equal((await fromImages(inFolders(classes))).classes.join(" "), classes);
});

test("a dot in a member's stem spoils no sample, and a dotted field stays a field", async () => {
  const samples = async (...shards) => {
    const members = (names) => names.split(",").map((name) => [name, name.endsWith("cls") ? "1" : DOT]);
    const data = await fromTar(shards.map((names) => tar(members(names))));
    return [range(data.length).map((at) => data.name(at)), Object.keys(await whole(data)).sort()].join(" | ");
  };
  const pairs = (...stems) => stems.map((stem) => `${stem}.png,${stem}.cls`).join();
  assert.equal(await samples(pairs("a", "b v2.0", "c", "c.1")), "a,b v2.0,c,c.1 | image,label");
  assert.equal(await samples(pairs("a", "b"), pairs("my.photo")), "a,b,my.photo | image,label");
  assert.equal(await samples("cat.0.png,cat.1.png,dog.0.png,dog.1.png"), "cat.0,cat.1,dog.0,dog.1 | image");
  assert.equal(
    await samples("a.rf.x.png,a.rf.x.mask.png,b.rf.y.png,b.rf.y.mask.png"),
    "a.rf.x,b.rf.y | image,mask.png",
  );
  assert.equal(await samples("a.l.png,a.r.png,b.l.png,b.r.png,c.1.l.png,c.1.r.png"), "a,b,c.1 | l.png,r.png");
  assert.equal(await samples("a.0.png,a.1.png,a.cls,b.0.png,b.1.png,b.cls"), "a,b | 0.png,1.png,label");
  const rareField = samples(`${pairs("a", "b", "c")},c.mask.png`);
  await fails(
    rareField,
    "FORMAT",
    'no member for the field "mask.png", which select can leave out (a field is all that follows the first dot',
  );
});
