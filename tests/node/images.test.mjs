// Folders and archives on disk, and resizing beside Pillow.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, linkSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname } from "node:path";
import { after, test } from "node:test";
import { DataLoader, centerCrop, fromArrays, fromImages, fromModule, fromTar, resize } from "batchline";
import { augmented, digest } from "../support/digest.mjs";
import { join, nested, png } from "../support/formats.mjs";
import { GOLDEN } from "../support/golden.mjs";
import { all, epoch, fails, range, whole } from "../support/helpers.mjs";
import { ROOT, inProcess, run } from "../support/node.mjs";

const home = mkdtempSync(`${tmpdir()}/batchline-`);
after(() => rmSync(home, { recursive: true }));
const fixture = (path) => readFileSync(`${ROOT}/tests/images/${path}`);

function folder(name, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(`${home}/${name}/${path}`), { recursive: true });
    writeFileSync(`${home}/${name}/${path}`, content);
  }
  return `${home}/${name}`;
}

test("a folder as people have it loads as a clean one does", async () => {
  const litter = [
    ".DS_Store",
    "chat/._A.JPG",
    "chat/Thumbs.db",
    "__MACOSX/chat/A.JPG",
    ".git/a.png",
    "README",
    "labels.csv",
  ];
  const path = folder("messy", {
    "chat/A.JPG": fixture("cat/baseline.jpg"),
    "chat/nested/a b.jpeg": fixture("cat/turned.jpg"),
    "e\u0301te\u0301/a.webp": fixture("dog/lossy.webp"),
    ...Object.fromEntries(litter.map((name) => [name, "litter"])),
  });
  symlinkSync(`${ROOT}/tests/images/dog/palette.png`, `${path}/e\u0301te\u0301/really a png.jpg`);
  symlinkSync("..", `${path}/chat/loop`);
  const [data, options] = await augmented(path);
  assert.deepEqual(
    [data.classes, await digest(await DataLoader.create(data, options))],
    [["chat", "été"], GOLDEN.images],
  );
  await fails(fromImages(`${path}/nowhere`), "IO", "nowhere: ENOENT");
});

test("an empty class folder keeps its number, and one with only other files is refused where that matters", async () => {
  const labels = async (name, files, ...empty) => {
    const path = folder(name, Object.fromEntries(files.split(" ").map((file) => [file, fixture("dog/palette.png")])));
    for (const inner of empty) mkdirSync(`${path}/${inner}`, { recursive: true });
    const data = await fromImages(path);
    return `${data.classes}: ${(await data.column("label")).data}`;
  };
  assert.equal(
    await labels("e1", "ant/1.png cow/1.png dog/.gitkeep", "bee", ".git", "__MACOSX"),
    "ant,bee,cow,dog: 0,2",
  );
  assert.equal(await labels("e2", "set/b/images/1.png set/c/images/1.png", "set/a/images", "out"), "a,b,c: 1,2");
  assert.equal(await labels("e3", "b/images/1.png", "a"), "a,b: 1");
  assert.equal(await labels("e4", "a/1.png b/1.png notes/about.txt", "a/old"), "a,b: 0,1");
  await fails(
    labels("e5", "ant/1.png bee/about.txt cow/1.png"),
    "INVALID_DATA",
    '"bee/" has files such as bee/about.txt but no image',
  );
});

/** A picture that Pillow has saved with these arguments, and the RGB pixels that Pillow reads from it. */
function savedByPillow(mode, noise, args) {
  const program = `
import io, random
from PIL import Image
random.seed(1)
levels = bytes(min(255, at % 111 + random.randrange(${noise})) for at in range(37 * 29 * 3))
saved = io.BytesIO()
Image.frombytes("RGB", (37, 29), levels).convert("${mode}").save(saved, ${args})
print(saved.getvalue().hex(), Image.open(saved).convert("RGB").tobytes().hex())`;
  return run("/usr/bin/python3", ["-c", program])
    .split(" ")
    .map((hex) => Buffer.from(hex, "hex"));
}

const pixelsOf = async (file) => (await whole(fromImages([file]))).image.data;

test("a JPEG of any kind that stops early is an error at every length, though its end marker is there", async () => {
  for (const mode of ["RGB", "L", "CMYK"]) {
    for (const [noise, args] of [
      [256, "progressive=True"],
      [9, "progressive=True, subsampling=0, quality=30"],
      [40, "quality=50"],
    ]) {
      const [file] = savedByPillow(mode, noise, `"JPEG", ${args}`);
      // One byte fewer than the data would keep it whole, where that byte is only the zero after 0xff.
      const lengths = range(file.length - (file.at(-3) === 0 ? 3 : 2));
      const cuts = await fromImages([file, ...lengths.map((length) => join(file.subarray(0, length), [0xff, 0xd9]))]);
      const [{ indices, skipped }] = await epoch(cuts, { batchSize: 1 << 20, maxSkipped: 1 << 20 });
      assert.deepEqual(
        [[...indices], new Set(skipped.map(({ code }) => code))],
        [[0], new Set(["FORMAT"])],
        `${mode}, ${args}`,
      );
    }
  }
});

test("a picture whose pixels are all there is read, whatever its trailer", async () => {
  const junk = join(range(300).map((at) => (at * 37) % 256));
  const exif = 'exif=b"Exif\\0\\0MM\\0*\\0\\0\\0\\x08" + bytes(90)';
  for (const [mode, args, trailer] of [
    ["RGB", '"JPEG"', 2],
    ["L", '"JPEG"', 2],
    ["RGB", '"JPEG", progressive=True', 2],
    ["RGB", '"PNG"', 12],
    ["RGB", `"WEBP", lossless=True, ${exif}`, 90],
  ]) {
    const [file, expected] = savedByPillow(mode, 60, args);
    const right = await pixelsOf(file);
    assert.ok(
      right.length === expected.length && right.every((level, at) => Math.abs(level - expected[at]) <= 4),
      args,
    );
    const [bare, half] = [trailer, trailer / 2].map((missing) => file.subarray(0, -missing));
    for (const changed of [bare, half, join(file, junk), join(bare, junk), join(bare, new Uint8Array(99))])
      assert.deepEqual(await pixelsOf(changed), right, args);
  }
});

test("10,000 images stream within a memoryLimit of 128 MB", () => {
  const path = folder("many", { "0/0.jpg": fixture("cat/baseline.jpg") });
  for (let at = 1; at < 10_000; at++) linkSync(`${path}/0/0.jpg`, `${path}/0/${at}.jpg`);
  for (const mode of ["threads", "workers"]) {
    const { samples, peakBytes, grownBytes } = inProcess(
      `async ({ DataLoader, fromImages, normalize, resize }) => {
      const data = (await fromImages("${path}")).transform("image", resize([224, 224]), normalize({ scale: 1 / 255 }));
      const loader = await DataLoader.create(data, { batchSize: 64, workers: 2, memoryLimit: 128e6, mode: "${mode}" });
      const before = process.memoryUsage.rss();
      for await (const batch of loader) batch.release();
      return { ...loader.stats(), grownBytes: 1024 * process.resourceUsage().maxRSS - before };
    }`,
      { timeout: 120_000 },
    );
    // Beside the limit stand the batch that is being delivered, its copy, and the garbage of the runtime.
    assert.ok(
      samples === 10_000 && peakBytes <= 128e6 && grownBytes < 128e6 + 2 * 39e6 + 150e6,
      `${mode}: ${peakBytes}, ${grownBytes}`,
    );
  }
});

test("resizing is within 1 level of Pillow's bilinear", async () => {
  const program = `
import sys
from PIL import Image
mode, height, width, to_height, to_width = sys.argv[1], *map(int, sys.argv[2:])
image = Image.frombytes(mode, (width, height), sys.stdin.buffer.read())
print(image.crop((1, 1, width - 1, height - 1)).resize((to_width, to_height), Image.BILINEAR).tobytes().hex())`;
  for (const [mode, channels] of [
    ["RGB", 3],
    ["L", 1],
  ]) {
    for (const to of [
      [224, 224],
      [17, 301],
      [95, 9],
      [1, 1],
    ]) {
      const input = Uint8Array.from(range(97 * 131 * channels), (at) => (at * at * 31) % 256);
      const expected = Buffer.from(run("/usr/bin/python3", ["-c", program, mode, 97, 131, ...to], { input }), "hex");
      const data = await fromArrays({ x: { data: input, shape: [1, 97, 131, channels] } });
      const { x } = await whole(data.transform("x", centerCrop([95, 129]), resize(to)));
      assert.ok(
        x.data.length === expected.length && x.data.every((level, at) => Math.abs(level - expected[at]) <= 1),
        `${mode} ${to}`,
      );
    }
  }
});

const LONG = `${"long/".repeat(25)}é`;
const shard = folder("shard", {
  "a.cls": "7\n",
  "a.JPG": await png(1, 1, [1]),
  "a.txt": "first",
  "a.mask.png": await png(1, 1, [3]),
  [`${LONG}.png`]: await png(1, 1, [2]),
  [`${LONG}.txt`]: "é",
  "._a.txt": "litter",
});
for (const name of ["cls", "mask.png"]) linkSync(`${shard}/a.${name}`, `${shard}/${LONG}.${name}`);
const MEMBERS = ["a.cls", "a.mask.png", "._a.txt", "long", "a.txt", "a.JPG"];
const tar = (name, ...flags) => (
  run("tar", ["-cf", `${home}/${name}`, ...flags, "-C", shard, ...MEMBERS]),
  `${home}/${name}`
);

test("shards read alike as ustar, PAX and GNU, plain or gzipped, held or by range", async () => {
  const files = [
    tar("ustar", "--format=ustar"),
    tar("pax", "--format=pax"),
    tar("gnu", "--format=gnu"),
    tar("zipped", "--gzip"),
  ];
  for (const preload of [true, false]) {
    const data = await fromTar(files, { preload });
    const { image, label, txt, "mask.png": mask, ...others } = await whole(data);
    const rows = range(8).map((at) => [data.name(at), image.data[3 * at], label.data[at], txt[at], mask.data[at]]);
    assert.deepEqual(
      [rows, others],
      [
        Array(4)
          .fill([
            ["a", 1, 7, "first", 3],
            [LONG, 2, 7, "é", 3],
          ])
          .flat(),
        {},
      ],
    );
  }
});

test("a shard that is cut anywhere, damaged or foreign is an error that names it", async () => {
  const bytes = readFileSync(tar("whole", "--blocking-factor=1"));
  for (let end = 512; end < bytes.length - 512; end += 256)
    await fails(fromTar(new File([bytes.subarray(0, end)], "s.tar")), "FORMAT", "s.tar: the archive is cut short");
  await fails(
    fromTar(join(bytes.subarray(0, 1030), "?", bytes.subarray(1031))),
    "FORMAT",
    "the header at byte 1024 is damaged",
  );
  await fails(fromTar(fixture("cat/baseline.jpg")), "FORMAT", "this is not a tar archive");
});

test("shards that were joined keep every sample, though their keys come again", async () => {
  run("tar", ["-cf", `${home}/single`, "-C", shard, "a.cls", "a.mask.png", "a.txt", "a.JPG", "long"]);
  const bytes = readFileSync(`${home}/single`);
  assert.deepEqual((await whole(fromTar(join(bytes, bytes)))).txt, ["first", "é", "first", "é"]);
});

test("a sample that lacks a member fails alone, and select leaves that field out", async () => {
  cpSync(`${shard}/a.JPG`, `${shard}/b.png`);
  run("tar", ["-cf", `${home}/uneven`, "-C", shard, "a.JPG", "a.txt", "b.png"]);
  const data = await fromTar(`${home}/uneven`);
  await fails(
    whole(data),
    "FORMAT",
    `sample 1 (${home}/uneven): "b": unlike "a", it has no member for the field "txt"`,
  );
  assert.deepEqual((await epoch(data, { batchSize: 2, maxSkipped: 1 }))[0].fields.txt, ["first"]);
  assert.deepEqual(nested((await whole(data.select("image"))).image).flat(3), Array(6).fill(1));
});

test("a module's worker that dies fails its batch, and the epoch goes on", async () => {
  const data = await fromModule(`${ROOT}/tests/support/module.mjs`, { length: 99, fault: "exit" });
  const loader = await DataLoader.create(data.subset([3, 4, 5]), { workers: 1, maxJobs: 1, maxSkipped: 9 });
  await fails(all(loader), "CRASHED", "a worker died");
  assert.deepEqual(
    (await all(loader)).map(({ fields }) => fields.y.data[0]),
    [4, 5],
  );
});

test("Node exits by itself in mode workers, with its loaders never closed", () => {
  const sizes = inProcess(async ({ DataLoader, all, fromImages, fromModule }) => {
    const datasets = [await fromImages("tests/images"), await fromModule("tests/support/module.mjs", { length: 5 })];
    return Promise.all(
      datasets.map(async (data) => (await all(await DataLoader.create(data, { workers: 4, mode: "workers" }))).length),
    );
  });
  assert.deepEqual(sizes, [4, 5]);
});

test("joined archives are read whole, but zeros in the place of members are an error", async () => {
  const folder = mkdtempSync(`${tmpdir()}/batchline-`);
  const pack = (stem) => {
    const names = Array.from({ length: 100 }, (_, at) => `${stem}${at}.txt`);
    for (const name of names) writeFileSync(`${folder}/${name}`, name);
    return execFileSync("tar", ["-c", "-C", folder, ...names]);
  };
  const [first, second] = [pack("a"), pack("b")];
  rmSync(folder, { recursive: true });
  assert.equal((await fromTar(Buffer.concat([first, second]))).length, 200);
  assert.equal((await fromTar(Buffer.from(first).fill(7, first.length - 2048))).length, 100);
  await fails(fromTar(Buffer.from(first).fill(0, 20_480, 61_440)), "FORMAT", "only zeros from byte 20480");
  await fails(fromTar(Buffer.concat([first.subarray(0, 20_480), Buffer.alloc(2 << 20)])), "FORMAT", "only zeros");
  await fails(fromTar([first, Buffer.alloc(40_960)]), "FORMAT", "only zeros from byte 0");
});

test("each file of many folders keeps its own name, path and content", async () => {
  const paths = ["a/1.png", "a/deep/22.png", "b/\u{1f408}.png", "c/333.png", "c/4.png"];
  const pictures = await Promise.all(paths.map((_, at) => png(1, 1, Uint8Array.of(at, at, at))));
  const damaged = { "d/cut.png": pictures[0].subarray(0, 40), "d/gone.png": pictures[0] };
  const top = folder("tree", { ...Object.fromEntries(paths.map((path, at) => [path, pictures[at]])), ...damaged });
  mkdirSync(`${top}/b/empty`);
  const data = await fromImages(`${top}/`);
  rmSync(`${top}/d/gone.png`);
  for (const [at, path] of paths.entries()) {
    assert.deepEqual([data.name(at), (await data.get(at)).image.data[0]], [path, at]);
  }
  await assert.rejects(data.get(5), { code: "FORMAT", file: `${top}/d/cut.png` });
  await assert.rejects(data.get(6), { code: "IO", file: `${top}/d/gone.png` });
});
