// Prints what a pretrained classifier sees in each picture of a folder, as JSONL.
// Usage: pretrained.mjs MODEL FOLDER. MODEL is a folder as the Hub has them, such as Xenova/resnet-50, with onnx/model.onnx.
import { readFile } from "node:fs/promises";
import { DataLoader, fromImages, preprocess } from "batchline";
import { InferenceSession, Tensor } from "onnxruntime-web";

const [model, folder] = process.argv.slice(2);
if (!model || !folder) throw new Error("usage: pretrained.mjs MODEL FOLDER");

const pictures = await fromImages(folder);
const prepared = pictures.transform("image", ...(await preprocess(`${model}/preprocessor_config.json`)));

/** @type {(text: string) => { id2label: Record<number, string> }} */
const parse = JSON.parse;
const { id2label: labels } = parse(await readFile(`${model}/config.json`, "utf8"));
const session = await InferenceSession.create(`${model}/onnx/model.onnx`);
for await (const { fields, indices } of await DataLoader.create(prepared, { batchSize: 4 })) {
  const { logits } = await session.run({ pixel_values: new Tensor("float32", fields.image.data, fields.image.shape) });
  const classes = logits?.dims[1] ?? 0;
  for (const [row, index] of indices.entries()) {
    const scores = Array.from({ length: classes }, (_, at) => Number(logits?.data[row * classes + at]));
    const best = Math.max(...scores);
    const chance = 1 / scores.reduce((sum, score) => sum + Math.exp(score - best), 0);
    console.log(JSON.stringify({ file: pictures.name(index), label: labels[scores.indexOf(best)], chance }));
  }
}
