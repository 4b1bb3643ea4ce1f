// Data sets as people download them: pictures of many kinds, archives, paired folders, and patterns.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { after, test } from "node:test";
import { inspect } from "node:util";
import { DataLoader, fromArrays, fromImages, fromPipeline, fromTokens, randomFlip, resize } from "batchline";
import { npy } from "../support/formats.mjs";
import { epoch, fails, source, whole } from "../support/helpers.mjs";
import { ROOT, run } from "../support/node.mjs";
import { ranged } from "../support/servers.mjs";

const home = mkdtempSync(`${tmpdir()}/batchline-`);
after(() => rmSync(home, { recursive: true }));
const make = (what) => run("/usr/bin/python3", ["tests/support/pictures.py", what, home], { maxBuffer: 1 << 26 });
make("digits");
make("shapes");

/** Serves the files in `home`, and counts the bytes that it sends of each. */
async function withServer(body) {
  const sent = {};
  const server = createServer((request, response) => {
    const send = (bytes) => ((sent[request.url] = (sent[request.url] ?? 0) + bytes.length), response.end(bytes));
    ranged(request, response, { file: readFileSync(home + request.url.split("?")[0]), send });
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  try {
    await body(`http://127.0.0.1:${server.address().port}`, sent);
  } finally {
    server.closeAllConnections();
    server.close();
  }
}

test("every format in every mode gives Pillow's values, as RGB, as grey and as stored", async () => {
  const wrong = [];
  for (const { path, about, values, tolerance, height } of JSON.parse(make("kinds"))) {
    for (const [form, expected] of Object.entries(values)) {
      const data = await fromImages([path], { channels: Number(form) || form });
      const { image, error } = await data.get(0).catch((error) => ({ error }));
      const isRight =
        image?.shape[0] === height &&
        image.data.length === expected.length &&
        expected.every((value, at) => Math.abs(value - image.data[at]) <= tolerance);
      if (!isRight)
        wrong.push(`${about} as ${form}: ${error?.message ?? image.data.slice(0, 4)}, not ${expected.slice(0, 4)}`);
    }
    const file = readFileSync(path);
    await fails((await fromImages([file.subarray(0, 60)])).get(0), "FORMAT", "");
  }
  assert.deepEqual(wrong, []);
});

test("the classifier learns from a zip and a table, and writes its predictions by file name", () => {
  const example = "bindings-wasm/examples/classify.mjs";
  const output = run(process.execPath, [example, `${home}/digits.zip`, `${home}/labels.csv`, `${home}/out.csv`]);
  const [truth, predicted] = ["labels", "out"].map((name) =>
    readFileSync(`${home}/${name}.csv`, "utf8").replaceAll('"', "").trim().split("\n").slice(1),
  );
  const share = predicted.filter((line) => truth.includes(line)).length / 400;
  assert.deepEqual(
    [predicted.length, share > 0.8, output],
    [400, true, `Validation accuracy: ${(100 * share).toFixed(1)}%`],
  );
  const [data] = readFileSync(`${ROOT}/${example}`, "utf8").match(/(?<=\/\/ The data.\n).*?(?=\n\n)/s);
  assert.ok(data.split("\n").length < 12);
});

test("the example of paired folders keeps a palette's labels on their pixels", () => {
  const output = run(process.execPath, ["bindings-wasm/examples/masks.mjs", `${home}/images`, `${home}/masks`]);
  assert.ok(Number(/Labels: 0 3 7\nPixel accuracy: ([\d.]+)%/.exec(output)[1]) > 97, output);
});

test("paired folders give the same from disk, as lists, as patterns and from archives, and a server sends only what is asked", async () => {
  for (const name of ["images", "masks"])
    run("/usr/bin/python3", ["-m", "zipfile", "-c", `${name}.zip`, name], { cwd: home });
  const pairs = async (where) =>
    (await fromImages({ image: where("images"), mask: where("masks") })).transform(
      ["image", "mask"],
      resize([9, 9]),
      randomFlip(),
    );
  const expected = await whole(
    pairs((name) => `${home}/${name}`),
    { seed: 1 },
  );
  await withServer(async (url, sent) => {
    for (const where of [
      (name) => `${home}/${name}/*`,
      (name) => [`${home}/${name}/*g`],
      (name) => `${home}/${name}.zip`,
      (name) => `${url}/${name}.zip`,
    ]) {
      const data = await pairs(where);
      for (const own of [data, await fromPipeline(data.toPipeline())])
        assert.deepEqual(await whole(own, { seed: 1 }), expected);
    }
    const archive = readFileSync(`${home}/digits.zip`);
    assert.deepEqual(await (await fromImages(new Blob([archive]))).get(7), await (await fromImages(archive)).get(7));
    await (await fromImages(`${url}/digits.zip`)).get(7);
    assert.ok(sent["/digits.zip"] < archive.length / 3, JSON.stringify(sent));
  });
  await fails(fromImages(`${home}/images/1.jpg`), "FORMAT", "no folder and no zip archive");
  await fails(fromImages("http://127.0.0.1/images/"), "INVALID_OPTION", "cannot be listed");
});

test("preload holds a folder's pictures, and changes neither the batches nor the checkpoint", async () => {
  for (const name of ["images", "masks"]) cpSync(`${home}/${name}`, `${home}/held/${name}`, { recursive: true });
  const open = async (preload) => {
    const data = await fromImages({ image: `${home}/held/images`, mask: `${home}/held/masks` }, { preload });
    return data.transform(["image", "mask"], resize([9, 9]));
  };
  const outcome = async (data) => [await whole(data), (await DataLoader.create(data, { seed: 1 })).save()];
  const [expected, held] = [await outcome(await open(false)), await open(true)];
  rmSync(`${home}/held`, { recursive: true });
  assert.deepEqual(await outcome(held), expected);
});

test("a pattern stands for its files, unless a file has that very name", async () => {
  mkdirSync(`${home}/shards/old`, { recursive: true });
  for (const at of [9, 10, 11])
    writeFileSync(`${home}/shards/${String(at).padStart(2, "0")}.npy`, npy("|u1", [2], [at, 0]));
  cpSync(`${home}/shards/11.npy`, `${home}/shards/old/{1,2}.npy`);
  const firsts = async (files) => [...(await (await fromTokens(files, { sequenceLength: 1 })).column("x")).data];
  assert.deepEqual(await firsts(`${home}/shards/{11..09}.npy`), [11, 10, 9]);
  assert.deepEqual(await firsts([`${home}/sh*/*.npy`, `${home}/shards/old/{1,2}.npy`]), [9, 10, 11, 11]);
  assert.deepEqual(await firsts(`${home}/shards/**/*.npy`), [9, 10, 11, 11]);
  await fails(firsts(`${home}/shards/*.bin`), "IO", `no file matches ${home}/shards/*.bin`);
  await fails(firsts(`${home}/shards/{11..12}.npy`), "IO", "12.npy: ENOENT");
  await withServer(async (url) => {
    for (const pattern of [`${url}/shards/{09..10}.npy?key={a,b}`, new URL("/shards/{09,10}.npy", url)])
      assert.deepEqual(await firsts(pattern), [9, 10]);
    await fails(firsts(`${url}/shards/*.npy?secret`), "INVALID_OPTION", "*.npy: * needs a disk");
  });
});

test("the console shows a dataset's and a batch's length, fields, types and shapes, and nothing else", async () => {
  const show = (value) => inspect(value, { breakLength: Infinity });
  assert.equal(
    show(await fromImages(`${ROOT}/tests/images`)),
    "Dataset { length: 4, fields: { image: 'uint8 [?, ?, 3] image', label: 'int32 []' }, classes: [ 'cat', 'dog' ] }",
  );
  const [batch] = await epoch(fromArrays({ x: [[1, 2]], name: ["a"] }));
  assert.equal(
    show(batch),
    "Batch { size: 1, epoch: 0, fields: { x: 'float64 [1, 2]', name: 'string [1]' }, indices: [ 0 ] }",
  );
  assert.match(show((await epoch(source(1), { collate: () => 7 }))[0]), /fields: 7/);
});
