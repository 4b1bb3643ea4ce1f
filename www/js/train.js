// Trains with fitDataset. The loader's checkpoint is stored inside the model, so that the two always agree.
import * as tf from "@tensorflow/tfjs";
import { DataLoader } from "batchline";
import { toTfDataset } from "batchline/tfjs";
import { MEAN, SIDE, STD, mnist, standardise } from "./mnist.js";
import { element, figure, input, percent, picture, show, showingErrors } from "./page.js";

const [EPOCHS, SAVE_MS, SHOWN, MOST_POINTS] = [5, 1500, 12, 100];
const [STORES, RUN_KEY] = ["indexeddb://batchline-mnist", "batchline-mnist-run"];
/** Each fresh start has a store of its own, so a tab that is still training cannot bring the old model back. */
const STORE = STORES + (localStorage.getItem(RUN_KEY) ?? "");

function freshModel() {
  const hidden = tf.layers.dense({ units: 48, activation: "relu" });
  const model = tf.sequential({
    layers: [
      tf.layers.flatten({ inputShape: [SIDE, SIDE] }),
      hidden,
      tf.layers.dense({ units: 10, activation: "softmax" }),
    ],
  });
  model.compile({ optimizer: "adam", loss: "sparseCategoricalCrossentropy" });
  return model;
}

/** @param {number[]} losses */
function drawCurve(losses) {
  const height = (/** @type {number} */ loss) => Math.min(195, Math.max(5, 10 - 90 * Math.log10(loss / 3)));
  const each = Math.ceil(losses.length / MOST_POINTS);
  const points = [];
  for (let at = 0; at < losses.length; at += each) {
    const some = losses.slice(at, at + each);
    const mean = some.reduce((sum, loss) => sum + loss) / some.length;
    points.push(`${34 + (366 * at) / Math.max(MOST_POINTS, losses.length)},${height(mean)}`);
  }
  element("losses").setAttribute("points", points.join(" "));
  show("averaged", `${losses.length} batches so far.${each > 1 ? ` Each point is the mean of ${each}.` : ""}`);
}

/** @type {(model: tf.LayersModel, images: Float32Array, labels: Uint8Array) => Promise<void>} */
async function examine(model, images, labels) {
  const answers = tf.tidy(() =>
    /** @type {tf.Tensor} */ (
      model.predict(tf.tensor(images, [labels.length, SIDE, SIDE]), { batchSize: 1000 })
    ).argMax(1),
  );
  const read = [...(await answers.data())];
  answers.dispose();
  show("accuracy", percent(read.filter((digit, row) => digit === labels[row]).length / labels.length));
  const digits = read.slice(0, SHOWN).map((digit, row) => {
    const canvas = picture(SIDE, SIDE, (x, y) => 255 * (images[(row * SIDE + y) * SIDE + x] * STD + MEAN));
    return digit === labels[row] ? figure(canvas, `${digit}`) : figure(canvas, `${digit} ✗`, "wrong");
  });
  element("digits").replaceChildren(...digits);
}

/** Whether the visitor wants it to train, and the run that is under way. */
let [running, training] = [false, /** @type {Promise<unknown> | undefined} */ (undefined)];

input("forget").addEventListener("click", () => {
  localStorage.setItem(RUN_KEY, `-${Date.now()}`);
  location.reload();
});
addEventListener("storage", ({ key }) => key === RUN_KEY && location.reload());

showingErrors(async () => {
  const unseen = (await mnist("t10k")).subset([...Array(1000).keys()]).transform("x", standardise);
  const [images, labels] = [
    /** @type {Float32Array} */ ((await unseen.column("x")).data),
    /** @type {Uint8Array} */ ((await unseen.column("y")).data),
  ];
  const loader = await DataLoader.create((await mnist("train")).transform("x", standardise), {
    batchSize: 64,
    shuffle: true,
  });
  const stores = Object.keys(await tf.io.listModels()).filter((store) => store.startsWith(STORES));
  // Another tab may be removing the same ones.
  await Promise.allSettled(stores.filter((store) => store < STORE).map((store) => tf.io.removeModel(store)));
  const model = stores.includes(STORE) ? await tf.loadLayersModel(STORE) : freshModel();
  const saved = /** @type {{ checkpoint: number[], losses: number[], running: boolean } | undefined} */ (
    model.getUserDefinedMetadata()
  );
  const losses = saved?.losses ?? [];
  let savedAt = performance.now();
  let checkpoint = saved ? Uint8Array.from(saved.checkpoint) : loader.save();

  function showPlace() {
    show("epoch", `${Math.min(loader.epoch + 1, EPOCHS)} of ${EPOCHS}`);
    const position = loader.epoch < EPOCHS ? loader.position : loader.length;
    show("batch", `${position} of ${loader.length}`);
    element("progress").setAttribute("value", String(position / loader.length));
    drawCurve(losses);
  }

  async function save() {
    checkpoint = loader.save();
    model.setUserDefinedMetadata({ checkpoint: [...checkpoint], losses, running });
    await model.save(STORE, { includeOptimizer: true });
    await examine(model, images, labels);
    savedAt = performance.now();
  }

  /** @type {(batch: number, logs?: tf.Logs) => Promise<void>} */
  async function onBatchEnd(_, logs) {
    losses.push(Number(logs?.loss.toPrecision(3)));
    showPlace();
    show("waiting", percent(loader.stats().waitingShare));
    if (performance.now() - savedAt > SAVE_MS) await save();
    model.stopTraining = !running;
  }

  async function train() {
    show("start", "Pause");
    // Without this, an epoch that was paused would count as left.
    loader.restore(checkpoint);
    const data = toTfDataset(loader, { xs: "x", ys: "y" });
    await model.fitDataset(data, {
      epochs: EPOCHS,
      initialEpoch: loader.epoch,
      verbose: 0,
      yieldEvery: 30,
      callbacks: { onBatchEnd },
    });
    running = false;
    await save();
    show("status", loader.epoch < EPOCHS ? "Paused, and saved." : "Training is finished.");
    show("start", "Go on");
    if (loader.epoch >= EPOCHS) input("start").disabled = true;
  }

  function start() {
    running = true;
    training = showingErrors(train).then(() => (training = undefined));
  }

  input("start").addEventListener("click", () => {
    if (training) return void (running = false);
    show("status", `Training, with the loader in mode ${loader.mode}.`);
    start();
  });
  loader.restore(checkpoint);
  showPlace();
  await examine(model, images, labels);
  show("status", saved ? `Restored at batch ${loader.position} of epoch ${loader.epoch + 1}.` : "Ready.");
  if (loader.epoch >= EPOCHS) return show("status", "Training is finished.");
  if (saved) show("start", "Go on");
  input("start").disabled = false;
  if (saved?.running) start();
});
