// Compiled against the installed package. Each expected error must be one.
import { type Batch, DataLoader, ThreadBuffer, cast, fromChunks, fromIdx, normalize } from "batchline";

const mnist = (await fromIdx({ x: "x", y: "y" })).transform("x", normalize({ mean: [1] }), cast("float32"));
const [train, test] = mnist.split([0.9, 0.1]);
await using loader = await DataLoader.create(train, { batchSize: test.length, workers: "auto" });
for await (using batch of loader) {
  const { data, shape, dtype } = batch.fields.x;
  if (dtype === "float32") data satisfies Float32Array;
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
