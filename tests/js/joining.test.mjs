// Datasets of the user's beside built-in ones: zip, get, filter, generators, rows of any length, and pictures of samples.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  DataLoader,
  PatchQueue,
  cast,
  channelsFirst,
  concat,
  fromArrays,
  fromChunks,
  fromImages,
  fromIterable,
  fromModule,
  fromSource,
  gridPatches,
  normalize,
  randomFlip,
  randomResizedCrop,
  toImageData,
  zip,
} from "batchline";
import { nested } from "../support/formats.mjs";
import {
  HAS_THREADS,
  all,
  bytesAt,
  epoch,
  fails,
  inCheckout,
  numbers,
  order,
  range,
  source,
  take,
  thrownBy,
  whole,
} from "../support/helpers.mjs";
import { address, volume } from "../support/volumes.mjs";

const MODES = [{ workers: 0 }, { mode: "workers" }, ...(HAS_THREADS ? [{ mode: "threads" }] : [])];
const archive = await bytesAt("tests/files/pairs.zip");
const pictures = () => fromImages(new Blob([archive]), { folder: "images" });
const module = (length) => fromModule(inCheckout("tests/support/module.mjs"), { length });

test("a zip of files, a function, a map and two modules gives the same in every mode", async () => {
  const boxes = source(8, async (i, { random }) => ({
    boxes: { data: [0, 0, i + 1, 2], shape: [1, 4] },
    drawn: random(),
  }));
  const reversed = (await module(9)).transform("y", cast("int16")).select(["y", "r"]).subset(range(8, 1).reverse());
  const other = (await module(8)).select("r").rename({ r: "s" });
  const doubled = (await numbers(8)).map(({ i }, { index }) => ({ twice: i.data[0] + index }));
  const data = zip([await pictures(), boxes, zip([reversed, doubled]), other]).transform(
    ["image", "boxes"],
    randomResizedCrop(6),
    randomFlip(),
  );
  const [first, ...others] = await Promise.all(MODES.map((mode) => whole(data, { ...mode, seed: 3 })));
  for (const fields of others) assert.deepEqual(fields, first);
  assert.deepEqual(Object.keys(first), ["image", "boxes", "drawn", "y", "r", "twice", "s"]);
  assert.deepEqual(
    [nested(first.y).map(([y]) => y), nested(first.twice), first.boxes.dtype],
    [range(8, 1).reverse(), range(8).map((i) => 2 * i), "float32"],
  );
  assert.equal(new Set([...first.drawn.data, ...first.r.data, ...first.s.data]).size, 24);
  assert.equal(data.name(1), "1.gif");
});

test("values of any type pass through a zip and a rename to collate, and a clash of names is an error", async () => {
  const data = zip([source(2, (i) => ({ when: new Date(i) })), await numbers(2)]).rename({ when: "date" });
  const [{ fields }] = await epoch(data, {
    batchSize: 2,
    collate: (samples) => samples.map(({ date }) => date.getTime()),
  });
  assert.deepEqual(fields, [0, 1]);
  await fails(whole(zip([source(2), await numbers(2)])), "INVALID_DATA", 'have a field "i"');
  await fails(async () => zip(await numbers(2), await numbers(2)), "INVALID_OPTION", "a list of datasets");
});

test("a function is told the index in the dataset that it was given to", async () => {
  const tell =
    (name) =>
    (sample, { index }) => ({ ...sample, [name]: index });
  const part = (await fromSource(source(9))).map(tell("inner")).subset([7, 2]).map(tell("middle"));
  const { inner, middle, outer } = await whole(concat([part, part]).map(tell("outer")).subset([3, 0]));
  assert.deepEqual([inner, middle, outer].map(nested), [
    [2, 7],
    [1, 0],
    [3, 0],
  ]);
  const chunks = await fromChunks({ counts: [1, 1], load: (_, { index }) => [{ index }] });
  assert.deepEqual(nested((await whole(chunks)).index), [0, 1]);
});

test("get gives a sample as a loader with its seed and epoch does", async () => {
  const data = (await pictures()).transform("image", randomResizedCrop(4));
  const loader = await DataLoader.create(data, { seed: 5 });
  loader.epoch = 2;
  const { image } = await data.get(3, { seed: 5, epoch: 2 });
  assert.deepEqual([image.shape, image.data], [[4, 4, 3], (await all(loader))[3].fields.image.data]);
  assert.deepEqual(await (await fromSource(source(3, (i) => [i]))).get(2), [2]);
  await fails(data.get(8), "INVALID_OPTION", "there is no sample 8");
  await fails((await fromChunks({ counts: [1], load: () => [] })).get(0), "INVALID_OPTION", "get needs indexed data");
});

test("fromArrays takes strings, and rows of any length as arrays, tensors or nested lists", async () => {
  const ids = [Int32Array.of(1, 2), [], { data: Int32Array.of(3) }];
  const data = await fromArrays({ name: ["a", "é", ""], ids, boxes: [[], [[1, 2, 3, 4]], []] });
  ids[0].fill(9);
  assert.deepEqual(Object.keys(data), ["length", "schema"]);
  assert.deepEqual(
    [data.schema.ids, data.schema.boxes.shape],
    [{ dtype: "int32", shape: [null], role: "values" }, [null, 4]],
  );
  const fields = await whole(data, {
    pad: { ids: { side: "start", mask: "m", maskDtype: "int64", multipleOf: 3 }, boxes: {} },
  });
  assert.deepEqual(
    [fields.name, nested(fields.ids), nested(fields.m)[0], fields.boxes.shape],
    [
      ["a", "é", ""],
      [
        [0, 1, 2],
        [0, 0, 0],
        [0, 0, 3],
      ],
      [0n, 1n, 1n],
      [3, 1, 4],
    ],
  );
  await fails(fromArrays({ x: ["a", 1] }), "INVALID_DATA", '"x"[1]: expected a string');
  await fails(fromArrays({ x: [Int8Array.of(1), [1]] }), "INVALID_DATA", '"x"[1] is float64, but "x"[0] is int8');
  await fails(fromArrays({ x: [[[1], [1, 2]]] }), "INVALID_DATA", '"x"[0][1] has another length');
});

test("filter takes a condition or a function, and its result and a split's parts show their indices", async () => {
  const data = await fromArrays({ n: BigInt64Array.of(5n, 6n, 7n), name: ["a", "b", "c"], ids: [[1], [1, 2], []] });
  const kept = async (...given) => [...(await data.filter(...given)).indices];
  assert.deepEqual(await kept("n", (n) => n !== 6), [0, 2]);
  assert.deepEqual(await kept("name", async (name) => name > "a"), [1, 2]);
  assert.deepEqual(await kept("ids", ({ length, data: [first] }) => length === 1 && first === 1), [0]);
  assert.deepEqual(await kept("ids", { minLength: 1 }), [0, 1]);
  assert.deepEqual([...(await (await fromSource(source(5))).filter("i", { min: 3 })).indices], [3, 4]);
  assert.equal(
    (
      await fails(
        data.filter("n", (n) => n.a.b),
        "CALLBACK",
        "sample 0",
      )
    ).index,
    0,
  );
  await fails(data.filter("n", { least: 1 }), "INVALID_OPTION", 'filter has no option "least"');
  const parts = data.split([0.6, 0.4], { shuffle: false, groups: await data.column("name") });
  assert.deepEqual([...parts.map(({ indices }) => [...indices]), data.indices], [[0, 1], [2], undefined]);
});

test("the user's own datasets have classes, which a zip and a filter go by", async () => {
  const own = { ...source(3, (label) => ({ label })), classes: ["a", "b", "c"] };
  const joined = zip([await numbers(3), own]);
  assert.deepEqual([joined.classes, [...(await joined.filter("label", { oneOf: ["c"] })).indices]], [own.classes, [2]]);
  assert.deepEqual((await fromChunks({ counts: [], load() {}, classes: ["x"] })).classes, ["x"]);
  assert.deepEqual((await fromSource({ ...source(1), classes: 10 })).classes, []);
  await fails(() => concat([own, { ...own, classes: ["b"] }]), "INVALID_DATA", "different classes");
});

test("a generator is run anew in each epoch, may reuse its arrays, and is ended when an epoch is left", async () => {
  const [reused, log] = [new Float64Array(1), []];
  function* plain() {
    try {
      for (const i of range(500)) yield { i: reused.fill(i) };
    } finally {
      log.push("ended");
    }
  }
  async function* later() {
    yield* plain();
  }
  for (const make of [plain, later]) {
    const loader = await DataLoader.create(await fromIterable(make), { batchSize: 3, maxJobs: 4 });
    assert.deepEqual([await order(loader), await order(loader)], [range(500), range(500)]);
    await take(loader, 1);
    loader.epoch += 1;
    await take(loader, 1);
    assert.equal(log.splice(0).length, 3);
    await loader.close();
  }
});

test("a generator's error comes after the samples before it, and a used iterator is refused", async () => {
  const fault = new Error("bad line");
  const loader = await DataLoader.create(
    await fromIterable(function* () {
      yield { i: 1 };
      throw fault;
    }),
    { batchSize: 2 },
  );
  const iterator = loader[Symbol.asyncIterator]();
  assert.equal((await iterator.next()).value.size, 1);
  assert.equal((await thrownBy(iterator.next())).cause, fault);
  const once = [{ i: 1 }].values();
  const again = await DataLoader.create(await fromIterable(() => once));
  await all(again);
  await fails(all(again), "INVALID_DATA", "the same iterator again");
  await fails(fromIterable(once), "INVALID_OPTION", "expected a function");
});

test("a subject's plain values go into its patches, in every mode and when it is made on demand", async () => {
  const subjects = range(3).map((at) => ({
    t1: volume(4, address),
    id: `sub-${at}`,
    age: 40 + at,
    site: { value: "a.b" },
  }));
  const options = { patchSize: 2, maxLength: 4, samplesPerVolume: 2 };
  for (const given of [subjects, source(3, (at) => subjects[at])]) {
    for (const mode of MODES) {
      const { subject, id, age, site } = await whole(PatchQueue.create(given, options), mode);
      const of = (value) => nested(subject).map(value);
      assert.deepEqual([id, nested(age), site], [of((at) => `sub-${at}`), of((at) => 40 + at), of(() => "a.b")]);
    }
  }
  assert.deepEqual((await whole(gridPatches(subjects[1], { patchSize: 4 }))).id, ["sub-1"]);
});

test("toImageData undoes normalize, and takes channels first, last or absent", async () => {
  const [mean, std, levels] = [[0.4, 0.5, 0.6], [0.2, 0.3, 0.4], Uint8Array.from(range(2 * 5 * 6 * 3))];
  const data = await fromArrays({ image: { data: levels, shape: [2, 5, 6, 3] } });
  const expected = range(30).flatMap((pixel) => [...range(3, 90 + 3 * pixel), 255]);
  const shown = (field, options) => [...toImageData(field, options).data];
  for (const steps of [[], [channelsFirst()], [channelsFirst(), cast("float16")]]) {
    const { image } = await whole(data.transform("image", normalize({ scale: 1 / 255, mean, std }), ...steps));
    assert.deepEqual(shown(image, { row: 1, mean, std }), expected);
  }
  const picture = toImageData((await data.get(1)).image);
  assert.deepEqual([picture.width, picture.height, [...picture.data]], [6, 5, expected]);
  assert.ok(typeof ImageData === "undefined" || picture instanceof ImageData);
  assert.deepEqual(shown({ data: [-5, 5], shape: [1, 2] }), [0, 0, 0, 255, 255, 255, 255, 255]);
  await fails(() => toImageData([1, 2]), "INVALID_DATA", "a picture has a height and a width");
  await fails(
    async () => toImageData((await whole(data)).image, { row: 2 }),
    "INVALID_OPTION",
    "row: expected a number below 2",
  );
});
