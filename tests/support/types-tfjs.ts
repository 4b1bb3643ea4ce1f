// Compiled against the installed package and TensorFlow.js. Each expected error must be one.
import * as tf from "@tensorflow/tfjs";
import { DataLoader, fromIdx } from "batchline";
import { toTfDataset } from "batchline/tfjs";

const loader = await DataLoader.create(await fromIdx({ x: "x", y: "y" }), { batchSize: 1 });
const data = toTfDataset(loader, { xs: "x", ys: "y" });
await tf.sequential().fitDataset(data, { epochs: 1, validationData: data });
await data.forEachAsync(({ xs }) => xs satisfies tf.Tensor);
await toTfDataset(loader, { xs: ["x", "y"], ys: { digit: "y" } }).forEachAsync(({ xs, ys }) => {
  xs satisfies tf.Tensor[];
  ys.digit satisfies tf.Tensor;
});
// @ts-expect-error There is no such field.
toTfDataset(loader, { xs: "z", ys: "y" });
