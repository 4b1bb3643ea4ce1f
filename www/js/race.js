// Times batchline and tf.data in turn. A ball that JavaScript moves shows when the page's thread is taken.
import * as tf from "@tensorflow/tfjs";
import { DataLoader } from "batchline";
import { toTfDataset } from "batchline/tfjs";
import { MEAN, SIDE, STD, mnist, standardise } from "./mnist.js";
import { element, input, make, show, showingErrors } from "./page.js";

const [BATCH, PIXELS, WARM_MS, RACE_MS] = [256, SIDE * SIDE, 300, 2000];
const frame = () => new Promise(requestAnimationFrame);
let [longestGapMs, lastFrameMs] = [0, 0];

/** @typedef {{ data: Awaited<ReturnType<typeof mnist>>, images: Uint8Array, labels: Uint8Array, signal: AbortSignal }} Given */

/** @type {Record<string, (given: Given) => Promise<tf.data.Dataset<tf.TensorContainer>>>} */
const CONTENDERS = {
  "tf.data, sample by sample": async ({ images, labels }) =>
    tf.data
      .array([...labels.keys()])
      .shuffle(labels.length)
      .map((at) => ({
        xs: tf.tensor(images.subarray(at * PIXELS, (at + 1) * PIXELS), [SIDE, SIDE], "float32"),
        ys: labels[at],
      }))
      .batch(BATCH)
      .map((batch) => {
        const { xs, ys } = /** @type {tf.NamedTensorMap} */ (batch);
        return { xs: xs.mul(1 / 255 / STD).sub(MEAN / STD), ys };
      }),
  "tf.data, batched by hand": async ({ images, labels }) =>
    tf.data.generator(function* () {
      const order = tf.util.createShuffledIndices(labels.length);
      for (let start = 0; start < order.length; start += BATCH) {
        const rows = order.subarray(start, start + BATCH);
        const xs = new Float32Array(rows.length * PIXELS);
        rows.forEach((at, row) => {
          for (let pixel = 0; pixel < PIXELS; pixel++)
            xs[row * PIXELS + pixel] = images[at * PIXELS + pixel] * (1 / 255 / STD) - MEAN / STD;
        });
        yield {
          xs: tf.tensor(xs, [rows.length, SIDE, SIDE]),
          ys: tf.tensor(Float32Array.from(rows, (at) => labels[at])),
        };
      }
    }),
  batchline: async ({ data, signal }) => {
    const loader = await DataLoader.create(data.transform("x", standardise), {
      batchSize: BATCH,
      shuffle: true,
      signal,
    });
    return toTfDataset(loader, { xs: "x", ys: "y" });
  },
};

/** Samples a second. @type {(dataset: tf.data.Dataset<tf.TensorContainer>, ms: number) => Promise<number>} */
async function drain(dataset, ms) {
  let [samples, start, batches] = [0, performance.now(), await dataset.iterator()];
  while (performance.now() - start < ms) {
    const { value, done } = await batches.next();
    if (done) batches = await dataset.iterator();
    else samples += /** @type {tf.NamedTensorMap} */ (value).xs.shape[0];
    tf.dispose(value);
  }
  return (1000 * samples) / (performance.now() - start);
}

/** @param {Map<string, [rate: number, freezeMs: number]>} results */
function draw(results) {
  const fastest = Math.max(...Array.from(results.values(), ([rate]) => rate));
  const row = (/** @type {string} */ name) => {
    const [rate, freezeMs] = results.get(name) ?? [];
    const bar = make("meter", name === "batchline" ? "own" : "");
    Object.assign(bar, { value: rate ? rate / fastest : 0, ariaHidden: "true" });
    const cells = [
      make("td", "", rate ? Math.round(rate).toLocaleString("en") : "–", bar),
      make("td", "", freezeMs ? `${Math.round(freezeMs)} ms` : "–"),
    ];
    return make("tr", "", make("th", "", name), ...cells);
  };
  element("rows").replaceChildren(...Object.keys(CONTENDERS).map(row));
}

async function race() {
  const [data, results, end] = [await mnist("train"), new Map(), new AbortController()];
  const [images, labels] = /** @type {Uint8Array[]} */ ([(await data.column("x")).data, (await data.column("y")).data]);
  // On a graphics card's back end, work would be queued rather than done.
  await tf.setBackend("cpu");
  draw(results);
  for (const [name, open] of Object.entries(CONTENDERS)) {
    show("status", `Running ${name}…`);
    const dataset = await open({ data, images, labels, signal: end.signal });
    await frame().then(frame);
    await drain(dataset, WARM_MS);
    await frame().then(frame);
    longestGapMs = 0;
    const rate = await drain(dataset, RACE_MS);
    await frame().then(frame);
    draw(results.set(name, [rate, longestGapMs]));
  }
  end.abort();
  const [plain, byHand, own] = Array.from(results.values(), ([rate]) => rate);
  show(
    "status",
    `batchline ran at ${(own / plain).toFixed(1)}× the speed of tf.data, and ${(own / byHand).toFixed(1)}× that of batching by hand.`,
  );
}

function moveBall() {
  const now = performance.now();
  [longestGapMs, lastFrameMs] = [Math.max(longestGapMs, now - lastFrameMs), now];
  if (input("start").ariaDisabled) element("ball").style.left = `${50 + 47 * Math.sin(now / 350)}%`;
  requestAnimationFrame(moveBall);
}

input("start").addEventListener("click", async () => {
  // A button that is disabled would lose the keyboard's focus.
  if (input("start").ariaDisabled) return;
  input("start").ariaDisabled = "true";
  await showingErrors(race);
  input("start").ariaDisabled = null;
});
draw(new Map());
moveBall();
