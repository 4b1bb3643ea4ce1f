// W3 in a page. Each contender is a function that takes some batches.
import * as tf from "@tensorflow/tfjs";
import { DataLoader, channelsFirst, fromImages, normalize, randomFlip, randomResizedCrop } from "batchline";
import { fill } from "./images-canvas.mjs";
import { BATCH, VALUES, check } from "./images-check.mjs";

const blobs = [];
for (let at = 0; at < 2048; at++)
  blobs.push(await (await fetch(`/target/bench/photos-usual/${String(at).padStart(4, "0")}.jpg`)).blob());

const pick = () => Array.from({ length: BATCH }, () => blobs[Math.floor(Math.random() * blobs.length)]);

function byHand() {
  const workers = [0, 1].map(() => new Worker(new URL("./images-worker.mjs", import.meta.url), { type: "module" }));
  const spare = Array.from({ length: 4 }, () => new Float32Array(VALUES));
  return (batches) =>
    new Promise((resolve) => {
      let [asked, done] = [0, 0];
      const ask = (worker) => {
        const batch = spare.pop();
        worker.postMessage({ blobs: pick(), batch }, [batch.buffer]);
        asked += 1;
      };
      for (const worker of [...workers, ...workers]) {
        worker.onmessage = ({ data }) => {
          check(data);
          spare.push(data);
          if (++done === batches) resolve();
          else if (asked < batches) ask(worker);
        };
        ask(worker);
      }
    });
}

/** Around batches that are made by hand, which is far quicker than TensorFlow.js's own operations are. */
async function tfData() {
  await tf.setBackend("cpu");
  const batch = async () =>
    tf.tensor(await fill({ blobs: pick(), batch: new Float32Array(VALUES) }), [BATCH, 3, 224, 224]);
  return (batches) =>
    tf.data
      .array(Array(batches).fill(0))
      .mapAsync(batch)
      .forEachAsync((images) => check(images.dataSync()));
}

/** It starts with nothing prefetched and stops loading at its end, as the other does. */
async function batchline(options) {
  const standardise = normalize({ scale: 1 / 255, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] });
  const data = (await fromImages(blobs)).transform(
    "image",
    randomResizedCrop(224),
    randomFlip(),
    standardise,
    channelsFirst(),
  );
  const loader = await DataLoader.create(data, { batchSize: BATCH, shuffle: true, workers: 2, ...options });
  return async (batches) => {
    for await (const batch of loader) {
      check(batch.fields.image.data);
      batch.release();
      if (loader.position === batches) break;
    }
    // The next epoch has been prefetched, so go past it.
    loader.epoch += 2;
  };
}

export const contenders = {
  "tf.data": await tfData(),
  "by hand": byHand(),
  "batchline, released": await batchline({}),
  ...(crossOriginIsolated && { "batchline, borrowed": await batchline({ borrow: true }) }),
};

export const longTasks = [];
new PerformanceObserver((tasks) => longTasks.push(...tasks.getEntries())).observe({ type: "longtask" });
