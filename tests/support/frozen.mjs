// The loaders of tests/checkpoints-v1.json: one for each kind of data, order and place. Neither file's cases ever change.
import { concat, fromChunks, fromCsv, fromIdx, fromNpy, fromTokens } from "batchline";
import { join, npy } from "./formats.mjs";
import { CASES } from "./golden.mjs";
import { counter, numbers, range, source } from "./helpers.mjs";

const shuffled = { batchSize: 2, shuffle: true };
const draws = (length) => source(length, (i, { random }) => ({ i, r: random() }));
const flawed = source(9, (i) => (i % 3 === 1 ? Promise.reject(new Error("bad")) : { i }));

/** Each gives its data and its options. */
export const FROZEN = {
  sequential: () => [numbers(9), { batchSize: 2, dropLast: true }],
  shuffled: () => [draws(9), shuffled],
  ranks: () => [draws(19), { ...shuffled, rank: 2, worldSize: 3, seed: 5 }],
  weighted: () => [draws(9), { batchSize: 2, sampler: { weights: range(9, 1) } }],
  "weighted without replacement": CASES.weighted,
  balanced: () => [draws(9), { batchSize: 2, sampler: { balance: [0, 0, 0, 0, 0, 0, 0, 1, 2] } }],
  "list of indices": () => [draws(9), { sampler: [8, 3, 3, 0] }],
  composed: async () => [
    concat([await numbers(6), (await numbers(9)).subset([8, 1])]).split([0.75, 0.25], { seed: 2 })[0],
    shuffled,
  ],
  "amid repeats": () => [draws(5), { ...shuffled, repeats: 3 }],
  "with skips": () => [flawed, { batchSize: 2, maxSkipped: 3 }],
  "unordered, with a hole": () => [draws(9), { ...shuffled, enforceOrdering: false, maxJobs: 1 }],
  stateful: () => [counter(9), { batchSize: 2 }],
  chunked: () => [
    fromChunks({
      counts: [3, 0, 4, 2],
      load: (unit) => range([3, 0, 4, 2][unit], 10 * unit).map((i) => ({ i })),
      window: 5,
    }),
    shuffled,
  ],
  idx: () => [fromIdx({ x: join([0, 0, 8, 1, 0, 0, 0, 9], range(9)) }), shuffled],
  npy: () => [fromNpy({ x: npy("|u1", [9, 2], range(18)) }), shuffled],
  tokens: () => [fromTokens(Uint8Array.from(range(19)), { sequenceLength: 2, dtype: "uint8" }), shuffled],
  table: () => [
    fromCsv(
      join(
        `a,b\n${range(9)
          .map((i) => `${i},k${i % 2}\n`)
          .join("")}`,
      ),
      { label: "b" },
    ),
    shuffled,
  ],
  images: CASES.images,
  patches: CASES.patches,
};

/** The next ten batches, over the ends of epochs: each one's epoch, its indices, and the last value of each field. */
export async function following(loader) {
  const batches = [];
  for (;;) {
    for await (const { epoch, indices, fields } of loader) {
      const line = `${epoch}: ${indices} | ${Object.values(fields).map(({ data }) => data.at(-1))}`;
      if (batches.push(line) === 10) return batches;
    }
  }
}
