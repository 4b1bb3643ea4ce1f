// Prints the id and the embedding of each record of a corpus, as JSONL.
// Usage: embed.mjs MODEL FILES. MODEL is a folder with Xenova/all-MiniLM-L6-v2, and each record has an id and a text.
import { DataLoader, cast, fromJsonl, loadTokenizer, tokenize } from "batchline";
import { InferenceSession, Tensor } from "onnxruntime-web";

const [model, files] = process.argv.slice(2);
if (!model || !files) throw new Error("usage: embed.mjs MODEL FILES");

const tokenizer = await loadTokenizer(`${model}/tokenizer.json`);
/** @type {import("batchline").Dataset<{ id: string, text: string }>} */
const corpus = await fromJsonl(files, { columns: ["id", "text"], types: { id: "string" }, stream: true });
const loader = await DataLoader.create(
  corpus.transform("text", tokenize(tokenizer, { maxLength: 256 }), cast("int64")),
  {
    batchSize: 32,
    bucket: { field: "text", maxElements: 4096 },
    pad: { text: { mask: "mask", maskDtype: "int64" } },
  },
);

const session = await InferenceSession.create(`${model}/onnx/model_quantized.onnx`);
for await (const { fields, size } of loader) {
  const { text: ids, mask } = fields;
  const { last_hidden_state: states } = await session.run({
    input_ids: new Tensor("int64", ids.data, ids.shape),
    attention_mask: new Tensor("int64", mask.data, mask.shape),
    token_type_ids: new Tensor("int64", new BigInt64Array(ids.data.length), ids.shape),
  });
  const [, length = 0, width = 0] = states?.dims ?? [];
  for (let row = 0; row < size; row++) {
    // The embedding is the sum of the tokens' states, scaled to a length of 1.
    const sum = Array.from({ length: width }, () => 0);
    for (let token = row * length; token < (row + 1) * length && mask.data[token]; token++)
      for (const [at, value] of sum.entries()) sum[at] = value + Number(states?.data[token * width + at]);
    const norm = Math.hypot(...sum);
    console.log(JSON.stringify({ id: fields.id[row], embedding: sum.map((value) => value / norm) }));
  }
}
await loader.close();
