// W2 in a page: batchline beside loops that are written by hand.
import * as tf from "@tensorflow/tfjs";
import { DataLoader, fromIdx, normalize } from "batchline";

const [SAMPLES, PIXELS, BATCH, MEAN, STD] = [60_000, 784, 256, 0.286, 0.353];
const [FACTOR, OFFSET] = [1 / (255 * STD), -MEAN / STD];
const FILES = { x: "/target/bench/images.idx", y: "/target/bench/labels.idx" };
const bytes = async (url, header) => new Uint8Array(await (await fetch(url)).arrayBuffer(), header);
const [images, labels] = [await bytes(FILES.x, 16), await bytes(FILES.y, 8)];

function expect(right, what) {
  if (!right) throw new Error(`wrong output: ${what}`);
}

function gather(pixels, indices, x, y) {
  const [factor, offset] = [FACTOR, OFFSET];
  for (let row = 0, to = 0; row < indices.length; row++) {
    for (let from = indices[row] * 784, end = from + 784; from < end;) x[to++] = pixels[from++] * factor + offset;
    y[row] = labels[indices[row]];
  }
}

function plainLoop(fresh) {
  const order = Uint32Array.from({ length: SAMPLES }, (_, at) => at);
  const arrays = () => [new Float32Array(BATCH * PIXELS), new Uint8Array(BATCH)];
  const reused = arrays();
  return () => {
    for (let left = SAMPLES - 1; left > 0; left--) {
      const [other, kept] = [Math.floor(Math.random() * (left + 1)), order[left]];
      order[left] = order[other];
      order[other] = kept;
    }
    for (let start = 0; start < SAMPLES; start += BATCH) {
      const [x, y] = fresh ? arrays() : reused;
      gather(images, order.subarray(start, start + BATCH), x, y);
      expect(x[400] >= OFFSET - 1e-5, "the loop");
    }
  };
}

/** As it is usually written, over a tenth of an epoch; or around batches that are gathered by hand. */
function tfData(byHand) {
  const rows = tf.data
    .array([...labels.keys()])
    .shuffle(SAMPLES)
    .take(SAMPLES / 10);
  const sample = (at) => ({
    x: tf.tensor(images.subarray(at * PIXELS, (at + 1) * PIXELS), [PIXELS], "float32"),
    y: labels[at],
  });
  const data = byHand
    ? tf.data.generator(function* () {
        const order = tf.util.createShuffledIndices(SAMPLES);
        for (let start = 0; start < SAMPLES; start += BATCH) {
          const [x, y] = [new Float32Array(BATCH * PIXELS), new Int32Array(BATCH)];
          gather(images, order.subarray(start, start + BATCH), x, y);
          yield { x: tf.tensor(x, [BATCH, PIXELS]), y: tf.tensor(y) };
        }
      })
    : rows
        .map(sample)
        .batch(BATCH)
        .map(({ x, y }) => ({ x: x.mul(FACTOR).add(OFFSET), y }));
  return async () => {
    await data.forEachAsync(({ x }) => expect(x.dataSync()[400] >= OFFSET - 1e-5, "tf.data"));
    return byHand ? SAMPLES : SAMPLES / 10;
  };
}

async function batchline(data, options, afterUse) {
  const loader = await DataLoader.create(data, { batchSize: BATCH, shuffle: true, ...options });
  const epoch = async (rows = 1, step = PIXELS) => {
    let samples = 0;
    for await (const batch of loader) {
      const { fields, indices } = batch;
      for (let row = 0; row < Math.min(rows, batch.size); row++) {
        for (let pixel = 400 % step; pixel < PIXELS; pixel += step) {
          const error = fields.x.data[row * PIXELS + pixel] - (images[indices[row] * PIXELS + pixel] * FACTOR + OFFSET);
          expect(Math.abs(error) < 1e-5 && fields.y.data[row] === labels[indices[row]], "a pixel or a label");
        }
      }
      samples += batch.size;
      afterUse?.(batch);
    }
    expect(samples === SAMPLES, "the epoch's length");
  };
  await epoch(BATCH, 1);
  return Object.assign(epoch, { loader });
}

export async function race() {
  const data = (await fromIdx(FILES)).transform("x", normalize({ scale: 1 / 255, mean: MEAN, std: STD }));
  await tf.setBackend("cpu");
  const contenders = {
    "tf.data, sample by sample": tfData(false),
    "tf.data, batched by hand": tfData(true),
    "plain loop into fresh arrays": plainLoop(true),
    "plain loop into one array": plainLoop(false),
    "batchline, kept": await batchline(data, {}),
    "batchline, released": await batchline(data, {}, (batch) => batch.release()),
    "batchline, borrowed": await batchline(data, { borrow: true }),
  };
  const allocations = () => contenders["batchline, released"].loader.stats().allocations;
  const lines = [];
  let warm;
  for (let round = 0; round < 7; round++) {
    for (const [name, epoch] of Object.entries(contenders)) {
      await epoch();
      const start = performance.now();
      let samples = 0;
      while (performance.now() - start < 300) samples += (await epoch()) ?? SAMPLES;
      lines.push(`${name}\t${(1000 * samples) / (performance.now() - start)}`);
    }
    warm ??= allocations();
  }
  return [...lines, `allocations\t${allocations() - warm}`].join("\n");
}
