// A dataset as JSON, its schema, and where its steps run. tests/data has what the steps and the readers compute.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as batchline from "batchline";
import { CASES, GOLDEN, digest, storedPipeline } from "../support/golden.mjs";
import { MNIST, all, bytesAt, fails, inCheckout, numbers, range, source, whole } from "../support/helpers.mjs";

const { DataLoader, cast, concat, fromArrays, fromCsv, fromIdx, fromPipeline, fromSource, fromTar } = batchline;
const { normalize, randomCrop, randomFlip, resize, zScore } = batchline;
const TABLE = inCheckout("tests/files/table.csv");

test("a dataset that goes through its JSON gives the same batches, and the same JSON again", async () => {
  for (const name of ["images", "mnist", "table", "tokens", "tar", "nifti"]) {
    const [data, options] = await CASES[name]();
    const again = await fromPipeline(data.toPipeline());
    assert.equal(again.toPipeline(), data.toPipeline());
    assert.equal(await digest(await DataLoader.create(again, options)), GOLDEN[name]);
  }
});

test("the JSON holds concat, like, subset, select and roles, and leaves out defaults and headers", async () => {
  const options = { label: "kind", categorical: ["region"], missing: "nan", headers: { authorization: "secret" } };
  const first = await fromCsv(TABLE, options);
  const data = concat([first.subset([3, 1]), await fromCsv(TABLE, { like: first })])
    .withRoles({ x: "values" })
    .transform("x", normalize({ scale: 1, fill: -Infinity }))
    .select("x");
  const text = data.toPipeline();
  assert.deepEqual(JSON.parse(text).then, [
    { withRoles: { x: "values" } },
    { transform: { fields: "x", steps: [{ normalize: { fill: "-Infinity" } }] } },
    { select: "x" },
  ]);
  assert.ok(!text.includes("secret"));
  const again = await fromPipeline(text);
  assert.deepEqual(
    [await whole(again), again.classes, again.features],
    [await whole(data), data.classes, data.features],
  );
});

test("what a pipeline cannot hold is refused by name", async () => {
  const labels = await fromIdx({ y: MNIST.y });
  const cases = [
    [await numbers(3), "fromArrays"],
    [await fromSource(source(3)), "a source with get"],
    [labels.map((sample) => sample).select("y"), "map, which runs your own code"],
    [concat([labels, source(1)]), "a source with get"],
    [await fromIdx({ y: new Blob([await bytesAt(MNIST.y)]) }), "fromIdx.files.y: expected a path or a URL, got a Blob"],
    [await fromCsv("data:text/csv,a%0A1"), "got a data: URL"],
    [await batchline.fromImages(["http://me:secret@127.0.0.1:9/cat/a.jpg"]), "got a URL with a password in it"],
    [await batchline.fromImages(["http://127.0.0.1:9/cat/a.jpg?signature=secret"]), "got a URL with a query"],
  ];
  for (const [data, words] of cases) await fails(() => data.toPipeline(), "INVALID_OPTION", words);
});

test("a mistake in the JSON is found before any file is opened, and the error says where it is", async () => {
  const text = (await storedPipeline("tar")).replace("photos", "missing");
  await fails(
    fromPipeline(text.replace(": 8}", ': "8"}')),
    "INVALID_OPTION",
    "then[0].transform.steps[0]: randomResizedCrop's size",
  );
  await fails(fromPipeline(text.replace('"version": 1', '"version": 2')), "INVALID_OPTION", "upgrade");
  await fails(fromPipeline(text.slice(0, -9)), "INVALID_OPTION", "at line 4");
  await fails(fromPipeline(text), "IO", "missing.tar.gz");
});

test("an error spells options as JavaScript does, and leaves the user's names as they are", async () => {
  const file = new File(["a,b\n?,1\n"], "patch_size_64/missing_values.csv");
  const { message } = await fails(fromCsv(file, { label: "b" }), "FORMAT", "see missingValues");
  assert.ok(message.startsWith("patch_size_64/missing_values.csv: "));
});

test("a step keeps the options that it was given, whatever becomes of them", async () => {
  const options = { mean: [1] };
  const step = normalize(options);
  options.mean[0] = 5;
  assert.deepEqual([...(await whole((await numbers(2)).transform("i", step))).i.data], [-1, 0]);
  options.mean = options;
  await fails(() => normalize(options), "INVALID_OPTION", "normalize's mean: expected a number, got an object");
});

test("schema follows the steps, and is null after the user's code", async () => {
  const data = await fromTar(inCheckout("tests/files/photos.tar.gz"));
  assert.deepEqual(data.schema.image, { dtype: "uint8", shape: [null, null, 3], role: "image" });
  assert.deepEqual(data.transform("image", resize([4, 6]), cast("float32")).select(["image", "label"]).schema, {
    image: { dtype: "float32", shape: [4, 6, 3], role: "image" },
    label: { dtype: "int32", shape: [], role: "values" },
  });
  assert.deepEqual((await fromCsv(TABLE)).schema.kind, { dtype: "string", shape: [], role: "text" });
  assert.equal(data.withRoles({ image: "mask" }).schema.image.role, "mask");
  assert.equal(data.map((sample) => sample).schema, null);
});

test("roles hold across a function, and fields that no step names pass through it as they are", async () => {
  const depth = { data: Uint8Array.of(0, 100), shape: [1, 1, 2] };
  const data = (await fromArrays({ depth, other: depth })).withRoles({ depth: "image", other: "mask" });
  const resized = data
    .map((sample) => ({ ...sample, when: new Date(5), count: 3 }))
    .transform(["depth", "other"], resize([1, 4]))
    .map(({ depth, other, when, count }) => ({ depth, other, sum: when.getTime() + count }));
  const fields = await whole(resized);
  assert.deepEqual(
    Object.values(fields).map(({ data }) => [...data]),
    [[0, 25, 75, 100], [0, 0, 100, 100], [8]],
  );
});

test("heavy steps run on workers after a function too, and beside one in a concat, with the same bytes", async () => {
  const reused = new Uint8Array(48);
  const own = await fromSource(source(9, (i) => ({ x: { data: reused.fill(i).fill(9, 24), shape: [4, 4, 3] }, i })));
  const stored = await fromArrays({ x: { data: Uint8Array.from(range(96)), shape: [2, 4, 4, 3] }, i: [20, 21] });
  const steps = [resize(6), randomFlip({ axes: [0] }), randomCrop(5), zScore()];
  for (const data of [own, concat([stored, own]), stored.map((sample) => sample)]) {
    const results = [];
    for (const mode of ["inline", "workers", undefined]) {
      const loader = await DataLoader.create(data.transform("x", ...steps), { batchSize: 4, seed: 1, mode });
      assert.equal(loader.mode === "inline", mode === "inline");
      results.push((await all(loader)).map(({ fields }) => fields));
      await loader.close();
    }
    assert.deepEqual(results, Array(3).fill(results[0]));
  }
});

test("a worker that has served more loaders than it keeps steps for still serves the first", async () => {
  const data = await fromArrays({ x: { data: Uint8Array.of(7), shape: [1, 1, 1] } });
  const open = (side) => DataLoader.create(data.transform("x", resize(side + 1)), { mode: "workers", workers: 1 });
  const loaders = await Promise.all(range(20).map(open));
  for (const [at, loader] of [...loaders.entries(), ...loaders.entries()]) {
    assert.deepEqual((await all(loader))[0].fields.x.shape, [1, at + 1, at + 1]);
  }
  for (const loader of loaders) await loader.close();
});
