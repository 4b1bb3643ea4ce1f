// The cases of tests/golden.txt.
import {
  PatchQueue,
  cast,
  fromArrays,
  fromChunks,
  fromIdx,
  fromPipeline,
  normalize,
  randomFlip,
  rescale,
  zScore,
} from "batchline";
import { IMAGES, augmented } from "./digest.mjs";
import { MNIST, bytesAt, inCheckout, range } from "./helpers.mjs";

export { digest } from "./digest.mjs";

const lines = new TextDecoder().decode(await bytesAt("tests/golden.txt")).matchAll(/^(\w+) (\w+)$/gm);
export const GOLDEN = Object.fromEntries(Array.from(lines, (line) => line.slice(1)));

const prepare = (data) =>
  data.transform("x", normalize({ scale: 1 / 255, mean: 0.1307, std: 0.3081 })).transform("y", cast("int32"));
const draws = (length) => ({ length, get: (_, { random }) => ({ r: random() }) });
const COUNTS = [10, 5, 20, 0, 7];
const load = (chunk, { random }) => range(COUNTS[chunk]).map(() => ({ r: random() }));

/** The text of a pipeline in tests/pipelines, with its files where this host finds them. */
export async function storedPipeline(name) {
  const text = new TextDecoder().decode(await bytesAt(`tests/pipelines/${name}.json`));
  return text.replace(/tests\/(files|images)\//g, (folder) => inCheckout(folder).href);
}

const stored = (name) => async () => [
  await fromPipeline(await storedPipeline(name)),
  { batchSize: 3, shuffle: true, seed: 23 },
];

export const CASES = {
  ...Object.fromEntries(
    [
      "table",
      "tokens",
      "tar",
      "nifti",
      "noise",
      "zip",
      "stream",
      "mix",
      "blend",
      "packed",
      "augment",
      "scans",
      "scaled",
      "sound",
      "masked",
      "logmel",
    ].map((name) => [name, stored(name)]),
  ),
  arrays: async () => {
    const x = { data: Uint8Array.from(range(1600), (k) => (k * k + 7 * k) % 251), shape: [100, 4, 4] };
    const data = await fromArrays({ x, y: Uint8Array.from(range(100), (i) => i % 10) });
    return [prepare(data), { batchSize: 16, shuffle: true, seed: 7 }];
  },
  weighted: () => {
    const sampler = { weights: range(50).map((i) => 1 + (i % 5)), count: 40, replacement: false };
    return [draws(50), { batchSize: 4, sampler, seed: 11, rank: 1, worldSize: 3 }];
  },
  shards: async () => [
    await fromChunks({ length: COUNTS.length, load, window: 12, interleave: 2 }),
    { batchSize: 4, shuffle: true, seed: 13, rank: 1, worldSize: 2, epochSize: 60 },
  ],
  chunks: async () => {
    return [await fromChunks({ counts: COUNTS, load, window: 12 }), { batchSize: 8, shuffle: true, seed: 13 }];
  },
  huge: () => [draws(1e10), { batchSize: 5, shuffle: true, seed: 2 ** 53 - 1 }],
  images: (images = IMAGES.map((path) => inCheckout(`tests/images/${path}`))) => augmented(images),
  patches: async () => {
    const volume = (value) => ({ data: Uint8Array.from(range(210), value), shape: [5, 6, 7] });
    const subjects = range(3).map((i) => ({
      t1: volume((k) => (k * k + 7 * i) % 251),
      seg: volume((k) => (k + i) % 3),
    }));
    const transform = { t1: [rescale({ percentiles: [5, 95] }), zScore(), randomFlip({ axes: [1, 3] })] };
    const sampler = { label: "seg", probabilities: { 1: 1, 2: 3 } };
    const queue = await PatchQueue.create(subjects, {
      patchSize: 3,
      maxLength: 7,
      samplesPerVolume: 5,
      transform,
      sampler,
    });
    return [queue, { batchSize: 4, seed: 19 }];
  },
  mnist: async () => [prepare(await fromIdx(MNIST)), { batchSize: 256, shuffle: true, seed: 7 }],
};
