// W3 in a page. Each contender is a function that takes some batches.
import * as tf from "@tensorflow/tfjs";
import { DataLoader, channelsFirst, fromImages, normalize, randomFlip, randomResizedCrop } from "batchline";

const [BATCH, VALUES] = [64, 64 * 3 * 224 * 224];
const blobs = [];
for (let at = 0; at < 2048; at++)
  blobs.push(await (await fetch(`/target/bench/photos-420/${String(at).padStart(4, "0")}.jpg`)).blob());

function check(values) {
  if (values.length !== VALUES || !(Math.abs(values[VALUES - 1]) < 3)) throw new Error("wrong output");
}

function byHand() {
  const workers = [0, 1].map(() => new Worker(new URL("./images-worker.mjs", import.meta.url), { type: "module" }));
  const spare = Array.from({ length: 4 }, () => new Float32Array(VALUES));
  return (batches) =>
    new Promise((resolve) => {
      let [asked, done] = [0, 0];
      const ask = (worker) => {
        const [some, batch] = [
          Array.from({ length: BATCH }, () => blobs[Math.floor(Math.random() * blobs.length)]),
          spare.pop(),
        ];
        worker.postMessage({ blobs: some, batch }, [batch.buffer]);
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

/** The browser decodes, crops and resizes, which is far quicker than TensorFlow.js's own operations are. */
async function tfData() {
  await tf.setBackend("cpu");
  const [mean, std] = [
    [0.485, 0.456, 0.406],
    [0.229, 0.224, 0.225],
  ].map((values) => tf.tensor(values).mul(255));
  const decode = async (at) => {
    const [width, height] = [500, 375].map((side) => Math.round(side * Math.sqrt(0.08 + 0.92 * Math.random())));
    const part = [Math.random() * (500 - width), Math.random() * (375 - height), width, height];
    const bitmap = await createImageBitmap(blobs[at], ...part, { resizeWidth: 224, resizeHeight: 224 });
    const image = tf.tidy(() => tf.browser.fromPixels(bitmap).reverse(Math.random() < 0.5 ? [1] : []));
    bitmap.close();
    return image;
  };
  const data = tf.data
    .array([...blobs.keys()])
    .shuffle(blobs.length)
    .mapAsync(decode)
    .prefetch(8)
    .batch(BATCH)
    .map((images) => images.toFloat().sub(mean).div(std).transpose([0, 3, 1, 2]));
  return (batches) => data.take(batches).forEachAsync((images) => check(images.dataSync()));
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
    loader.epoch += 1;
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
