// W10 in Node. It prints what speech.cpp does. Usage: speech-node.mjs batchline|transformers.js FOLDER PREPROCESSOR_CONFIG
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { Worker, isMainThread, parentPort, workerData } from "node:worker_threads";

const [contender, folder, config] = workerData ?? process.argv.slice(2);
const [BATCH, SIZE] = [16, 80 * 3000];

/** Each of these gives a function that hands one pass's batches to its argument. */
const CONTENDERS = {
  async batchline() {
    const { DataLoader, fromAudio, preprocess } = await import("batchline");
    const clips = (await fromAudio(folder)).transform("audio", ...(await preprocess(config)));
    const loader = await DataLoader.create(clips, { batchSize: BATCH, workers: 2, borrow: true });
    return async (take) => {
      for await (const { fields } of loader) take(fields.audio.data);
    };
  },
  "transformers.js"() {
    const workers = [0, 1].map(() => new Worker(new URL(import.meta.url), { workerData: [contender, folder, config] }));
    const names = readdirSync(folder).sort();
    return async (take) => {
      for (let at = 0; at < names.length; at += 2 * BATCH) {
        workers.forEach((worker, own) => worker.postMessage(names.slice(at + own * BATCH).slice(0, BATCH)));
        for (const [batch] of await Promise.all(workers.map((worker) => once(worker, "message")))) take(batch);
      }
    };
  },
};

if (isMainThread) {
  const onePass = await CONTENDERS[contender]();
  let [mean, count] = [undefined, 0];
  await onePass((batch) => (mean ??= batch.subarray(0, SIZE).reduce((sum, value) => sum + value) / SIZE));
  const start = performance.now();
  while (performance.now() - start < 2000) await onePass((batch) => (count += batch.length / SIZE));
  console.log((1000 * count) / (performance.now() - start), mean);
  process.exit();
} else {
  const peer = createRequire(`${process.env.BATCHLINE_CACHE}/speech/`);
  const extractor = new (peer("@huggingface/transformers").WhisperFeatureExtractor)(JSON.parse(readFileSync(config)));
  const decoder = new (await import(peer.resolve("@wasm-audio-decoders/flac"))).FLACDecoder();
  await decoder.ready;
  parentPort.on("message", async (names) => {
    const batch = new Float32Array(names.length * SIZE);
    for (const [row, name] of names.entries()) {
      const { channelData } = await decoder.decodeFile(readFileSync(`${folder}/${name}`));
      await decoder.reset();
      batch.set((await extractor(channelData[0])).input_features.data, row * SIZE);
    }
    parentPort.postMessage(batch, [batch.buffer]);
  });
}
