// The loaders of the stored checkpoints: one for each kind of data, order and place. Cases are added, and never changed.
import { concat, fromArrays, fromChunks, fromCsv, fromIdx, fromImages, fromNpy, fromTar, fromTokens } from "batchline";
import { join, npy, png, tar } from "./formats.mjs";
import { CASES } from "./golden.mjs";
import { counter, inCheckout, numbers, range, source } from "./helpers.mjs";

const shuffled = { batchSize: 2, shuffle: true };
const draws = (length) => source(length, (i, { random }) => ({ i, r: random() }));
const flawed = source(9, (i) => (i % 3 === 1 ? Promise.reject(new Error("bad")) : { i }));

/** A table of nine rows, whose last column is the number `y`. */
const table = (names, row, options) =>
  fromCsv(new File([[`${names},y`, ...range(9).map((i) => `${row(i)},${i}`)].join("\n")], "t.csv"), options);
const onlyY = async (data) => [(await data).select("y"), shuffled];
const categories = (names, options) =>
  onlyY(table("c", (i) => names[i % names.length], { label: "y", categorical: ["c"], missing: "nan", ...options }));
const labelled = (stems) =>
  tar(
    stems.flatMap((stem, i) => [
      [`${stem}.cls`, `${i}`],
      [`${stem}.bin`, [i]],
    ]),
  );
/** The second shard ends after `length` bytes. */
const streamOfLabels = (length = undefined) =>
  fromTar([labelled([..."abcdefg"]), labelled([..."hijkl"]).slice(0, length), labelled([..."mnopqr"])], {
    stream: true,
    window: 8,
    interleave: 2,
  });
/** A shard of nine samples that each have these members beside their label. */
const onlyLabel = async (members) => {
  const sample = (i) => Object.entries({ ...members, cls: `${i}` }).map(([ending, bytes]) => [`${i}.${ending}`, bytes]);
  return [(await fromTar(tar(range(9).flatMap(sample)))).select("label"), shuffled];
};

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
      load: (chunk) => range([3, 0, 4, 2][chunk], 10 * chunk).map((i) => ({ i })),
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
  "named token shards": () => [
    fromTokens(
      [9, 13].map((count) => new File([Uint8Array.from(range(count, count))], `${count}.bin`)),
      { sequenceLength: 2, dtype: "uint8" },
    ),
    shuffled,
  ],
  "tar shards": () => [fromTar([labelled([..."abcd"]), labelled([..."efg"])]), shuffled],
  // Version 1 read the rest with other fields or shapes than later releases do.
  "tar shard with a dot in a name": async () => [
    (await fromTar(labelled([..."abcdefgh", "i v2.0"]))).select("label").subset(range(8)),
    shuffled,
  ],
  "table with pandas' index": () => onlyY(table("Unnamed: 0,a", (i) => `${i},${2 * i}`, { label: "y" })),
  "table with true and false": () => onlyY(table("flag", (i) => i % 2 === 0)),
  "table with a column of question marks": () => onlyY(table("unknown", () => "?")),
  "table with a question mark among categories": () => categories(["a", "?", "b"]),
  "table with NA among categories": () => categories(["EU", "NA", "AS"], { types: { c: "string" } }),
  "table with two spellings of a category": () => categories(["\u00e9 a", "e\u0301 a", "\u00e9\u00a0a", "b"]),
  "tar shard with masks": async () => [(await fromTar(inCheckout("tests/files/masks.tar"))).select("label"), shuffled],
  "tar shard with arrays, a second label and a TIFF": () =>
    onlyLabel({ npy: npy("|u1", [2], [1, 2]), "output.cls": "7", jpg: "a", "depth.tif": "b" }),
  "tar shard whose image is a PPM": () => onlyLabel({ ppm: "P6 1 1 255 abc" }),
  "images in no folder": async () => {
    const files = await Promise.all(range(9).map(async (i) => new File([await png(1, 1, [i])], `${i}.png`)));
    return [(await fromImages(files)).select("image"), shuffled];
  },
  "tables in a concat": async () =>
    onlyY(concat(await Promise.all(["a,b", "b,a"].map((names) => table(names, (i) => `${i},1`, { label: "y" }))))),
  // The rest came after version 1.
  "stream of tar shards": () => [streamOfLabels(), shuffled],
  "stream with a damaged shard": () => [streamOfLabels(2048), { ...shuffled, maxSkipped: 1 }],
  "stream after the ranks have changed": () => [
    streamOfLabels(),
    { ...shuffled, seed: 5, rank: 1, worldSize: 2, unevenRanks: true },
  ],
  "stream with the default window": () => [
    fromTokens(
      [0, 1].map(() => new Uint8Array(6e6).map((_, at) => at % 251)),
      { sequenceLength: 5e4, dtype: "uint8", stream: true },
    ),
    { ...shuffled, batchSize: 20 },
  ],
  "endless stream": CASES.shards,
  "filtered stream": CASES.stream,
  mix: CASES.mix,
  "mix on several ranks": async () => [(await CASES.mix())[0], { ...shuffled, seed: 5, rank: 1, worldSize: 3 }],
  "mix of a stream and indexed data": CASES.blend,
  "packed text": CASES.packed,
  buckets: () => [
    fromArrays({ ids: range(40).map((i) => new Int32Array(1 + ((i * 7) % 11)).fill(i)) }),
    { batchSize: 3, shuffle: true, pad: "ids", bucket: { field: "ids", maxElements: 25 } },
  ],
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
