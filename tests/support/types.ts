// Compiled against the installed package. Each expected error must be one.
import { type Batch, DataLoader, type Step, ThreadBuffer, cast, fromChunks, fromIdx, normalize } from "batchline";
import { fromArrays, fromCsv, fromImages, fromIterable, fromNpy, resize, toImageData, zip } from "batchline";

const mnist = (await fromIdx({ x: "x", y: "y" })).transform("x", normalize({ mean: [1] }), cast("float32"));
const [train, test] = mnist.split([0.9, 0.1]);
await using loader = await DataLoader.create(train, { batchSize: test.length, workers: "auto" });
for await (using batch of loader) {
  const { data, shape } = batch.fields.x;
  data satisfies Float32Array;
  shape satisfies number[];
  batch satisfies Batch;
  // @ts-expect-error There is no such field.
  void batch.fields.z;
}
// @ts-expect-error There is no such field.
mnist.transform("z");
// @ts-expect-error There is no such option.
await DataLoader.create(mnist, { batchSize: 1, batch_size: 1 });

const own = { length: 1, get: async (i: number) => ({ i, name: "", tokens: new Int32Array(i) }) };
for await (const { fields } of await DataLoader.create(own, { pad: { tokens: { mask: "mask" } } })) {
  fields.i.data satisfies Float64Array;
  fields.name satisfies string[];
  fields.mask.data satisfies Uint8Array;
}
const chunks = await fromChunks({ counts: [1], load: (chunk, { random }) => [{ chunk, r: random() }] });
const collated = await DataLoader.create(chunks, { batchSize: 2, collate: (samples) => ({ first: samples[0]?.r }) });
for await (const { fields } of new ThreadBuffer(collated)) fields.first satisfies number | undefined;

const arrays = await fromNpy({ x: "x" });
const unknown = (await arrays.get(0)).x;
if (unknown.dtype === "float32") unknown.data satisfies Float32Array;
// @ts-expect-error It may be a bigint.
void (unknown.data[0]! * 2);
void ((await arrays.transform("x", normalize(), resize(2)).get(0)).x.data[0]! * 2);
(await arrays.transform("x", normalize(), cast("int64")).get(0)).x.data satisfies BigInt64Array;
const anySteps: Step[] = [normalize()];
// @ts-expect-error Nothing is known of these steps.
(await arrays.transform("x", ...anySteps).get(0)).x.data satisfies Float32Array;

const pairs = (await fromImages({ image: "a", mask: "b" })).transform(["image", "mask"], resize(8), normalize());
const pair = await pairs.get(0);
pair.image.data satisfies Float32Array;
void (pair.mask.data[0]! * 2);
// @ts-expect-error A mask keeps its type.
pair.mask.data satisfies Float32Array;
toImageData(pair.image, { mean: 0.5 }).width satisfies number;

const table = await fromCsv("labels.csv");
const photos = await fromImages("a.zip", { labels: new Map([["a", "cat"]]), channels: 1 });
const rows = await fromArrays({
  name: ["a"],
  ids: [Int32Array.of(1)],
  boxes: [[[1, 2, 3, 4]]],
  w: new Float32Array(1),
});
const joined = await zip([photos.rename({ label: "kind" }), rows, { length: 1, get: () => ({ n: 1 }) }]).filter(
  "kind",
  (kind) => kind === 1,
);
const [part] = joined.split([0.5, 0.5], { stratify: await table.column("kind"), groups: ["a"] });
for await (const { fields } of await DataLoader.create(part, {
  pad: { ids: { mask: "m", maskDtype: "int64", side: "start" } },
})) {
  [fields.image.data, fields.kind.data, fields.name, fields.m.data] satisfies [
    Uint8Array,
    Int32Array,
    string[],
    BigInt64Array,
  ];
  [fields.ids.data, fields.boxes.data, fields.w.data, fields.n.data] satisfies [
    Int32Array,
    Float64Array,
    Float32Array,
    Float64Array,
  ];
  // @ts-expect-error It has been renamed.
  void fields.label;
}
const generated = await fromIterable(async function* () {
  yield { x: new Uint16Array(1) };
});
for await (const { fields } of await DataLoader.create(generated)) fields.x.data satisfies Uint16Array;
