// Trains a keyword spotter on words that espeak-ng speaks, and tests it on voices that it has not heard.
// Usage: keywords.mjs FOLDER, into which it writes the clips.
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { DataLoader, cropOrPad, fromAudio, melSpectrogram, specAugment, zScore } from "batchline";

const folder = process.argv[2];
if (!folder) throw new Error("usage: keywords.mjs FOLDER");

const WORDS = ["yes", "no", "up", "down", "left", "right", "stop", "go"];
const VOICES = { train: "m1 m2 m3 m4 m5 f1 f2 f3 klatt klatt2", test: "m6 m7 f4 f5 klatt3" };
for (const [split, voices] of Object.entries(VOICES)) {
  for (const word of WORDS) {
    mkdirSync(`${folder}/${split}/${word}`, { recursive: true });
    for (const [at, voice] of voices.split(" ").entries()) {
      for (const take of [0, 1, 2, 3]) {
        const manner = ["-v", `en+${voice}`, "-s", 140 + 20 * take + at, "-p", 25 + ((17 * take + 11 * at) % 50)];
        execFileSync("espeak-ng", [
          ...manner.map(String),
          "-w",
          `${folder}/${split}/${word}/${voice}-${take}.wav`,
          word,
        ]);
      }
    }
  }
}

/** @type {(split: string) => ReturnType<typeof fromAudio<import("batchline").LabelledAudio>>} */
const clips = (split) => fromAudio(`${folder}/${split}`, { sampleRate: 16_000 });
const features = [
  cropOrPad(12_000),
  melSpectrogram({ fftSize: 512, hop: 400, mels: 24, log: true, floor: 1e-3 }),
  zScore(),
];
const train = (await clips("train")).transform("audio", ...features, specAugment({ timeMasks: 1, frequencyMasks: 1 }));
const test = (await clips("test")).transform("audio", ...features);

// The model is a softmax over one row of weights for each word.
const SIZE = 24 * 31;
const weights = WORDS.map(() => new Float32Array(SIZE));

/** @type {(data: typeof test, epochs: number, each: (values: Float32Array, scores: number[], label: number) => void) => Promise<void>} */
async function forEachClip(data, epochs, each) {
  const loader = await DataLoader.create(data, { batchSize: 32, shuffle: true, seed: 1 });
  for (let epoch = 0; epoch < epochs; epoch++) {
    for await (const { fields } of loader) {
      fields.label.data.forEach((label, row) => {
        const values = fields.audio.data.subarray(row * SIZE, (row + 1) * SIZE);
        const scores = weights.map((own) => own.reduce((sum, weight, at) => sum + weight * (values[at] ?? 0), 0));
        each(values, scores, label);
      });
    }
  }
  await loader.close();
}

await forEachClip(train, 10, (values, scores, label) => {
  const odds = scores.map((score) => Math.exp(score - Math.max(...scores)));
  const total = odds.reduce((sum, own) => sum + own);
  weights.forEach((own, word) => {
    const error = (odds[word] ?? 0) / total - Number(word === label);
    own.set(own.map((weight, at) => weight - 0.002 * error * (values[at] ?? 0)));
  });
});

let [right, total] = [0, 0];
await forEachClip(test, 1, (_, scores, label) => {
  right += Number(scores[label] === Math.max(...scores));
  total += 1;
});
console.log(`Accuracy on ${total} clips of new voices: ${((100 * right) / total).toFixed(1)}%`);
