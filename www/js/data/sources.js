// Decides which reader takes the visitor's files, and how it is given them.
import { fromAudio, fromImages, loadTokenizer } from "batchline";
import { withLabels } from "./labels.js";
import { Held, open } from "./recipe.js";

export const ACCEPTED =
  "pictures or sound (as files, a folder or a zip, and with masks in a second folder), CSV, Parquet, JSONL, " +
  "text with or without a tokenizer.json, tar shards, NPY and NPZ";

/** Where a folder has files for several readers, the first is taken. */
export const ENDINGS = {
  fromImages: /\.(jpe?g|jfif|png|webp|bmp|gif|tiff?|p[bgpn]m)$/i,
  fromAudio: /\.(wav|flac|mp3|og[ga])$/i,
  fromParquet: /\.(parquet|pq)$/i,
  fromTar: /\.(tar(\.gz|\.zst)?|tgz)$/i,
  fromCsv: /\.(csv|tsv|tab|data?)(\.gz|\.zst)?$/i,
  fromJsonl: /\.(jsonl?|ndjson)(\.gz|\.zst)?$/i,
  fromNpz: /\.npz$/i,
  fromNpy: /\.npy$/i,
  fromText: /\.(txt|text|md)(\.gz|\.zst)?$/i,
};
/** @typedef {keyof typeof ENDINGS} Reader */
/** @typedef {import("./recipe.js").Recipe} Recipe */

const ADVICE = [
  { ending: /\.(xlsx?|xlsm|ods|numbers)$/i, words: "is a spreadsheet: save its sheet as CSV" },
  { ending: /\.nii(\.gz)?$/i, words: "is a scan, which the page Volumes shows" },
];
const PAIRED_FOLDERS = { image: /image|^img|photo|picture|input|rgb|frame/i, mask: /mask|seg|annot|trimap|label|^gt/i };
const [TRAINING, HELD_OUT] = [/(^|[^a-z])train/i, /(^|[^a-z])(test|val|valid|validation|dev)([^a-z]|$)/i];
/** An archive is not listed here, so these names are tried. */
const ZIPPED_TABLES = ["labels.csv", "metadata.csv", "train.csv"];

const pathOf = (/** @type {File} */ file) => file.webkitRelativePath || file.name;
const withoutEnding = (/** @type {string} */ path) => path.replace(/\.[^./]*$/, "");
export const isTokenizer = (/** @type {File} */ { name }) =>
  /tokenizer[^/]*\.json$/i.test(name) && !/config/i.test(name);
const isZip = (/** @type {File[]} */ files) => files.length === 1 && /\.zip$/i.test(files[0].name);
const filesFor = (/** @type {Reader} */ reader, /** @type {File[]} */ files) =>
  files.filter((file) => ENDINGS[reader].test(file.name) && !isTokenizer(file) && !file.name.startsWith("."));

/** @type {(files: File[]) => Promise<Reader>} */
export async function readerFor(files) {
  if (files.length === 0) throw new Error("The folder is empty.");
  if (isZip(files)) {
    // Each gives the name of its first sample, or else its error.
    const first = (/** @type {Promise<{ name: (at: number) => string | undefined }>} */ data) =>
      data.then((own) => own.name(0) ?? "", String);
    const [clip, picture] = [
      await first(fromAudio(files[0], { sampleRate: 16_000 })),
      await first(fromImages(files[0])),
    ];
    if (ENDINGS.fromImages.test(picture)) return "fromImages";
    if (!/has no clips/.test(clip)) return "fromAudio";
    return /has no images/.test(picture) ? "fromCsv" : "fromImages";
  }
  const readers = /** @type {Reader[]} */ (Object.keys(ENDINGS)).filter((reader) => filesFor(reader, files).length > 0);
  // A corpus of sound may have cover art.
  if (filesFor("fromAudio", files).length > filesFor("fromImages", files).length) return "fromAudio";
  if (readers.length > 0) return readers[0];
  const file = files.find(({ name }) => !name.startsWith(".")) ?? files[0];
  const advice = isTokenizer(file)
    ? "needs some text: choose both together"
    : ADVICE.find(({ ending }) => ending.test(file.name))?.words;
  throw new Error(`${file.name} ${advice ?? "is of a kind that this page does not read"}. The page takes ${ACCEPTED}.`);
}

/** @type {(files: File[]) => Promise<Held | undefined>} */
export async function tokenizerAmong(files) {
  const file = files.find(isTokenizer);
  return (
    file &&
    new Held(await loadTokenizer(file), await file.text(), `await loadTokenizer(${JSON.stringify(pathOf(file))})`)
  );
}

/** A zip archive, a folder, or a list. @type {(reader: Reader, files: File[]) => Held} */
function collection(reader, files) {
  if (isZip(files)) return new Held(files[0], pathOf(files[0]));
  const roots = new Set(files.map((file) => file.webkitRelativePath.split("/")[0]));
  if (roots.size === 1 && !roots.has("")) return new Held(files, [...roots][0]);
  const own = files.filter((file) => !filesFor("fromCsv", [file]).length && !filesFor("fromJsonl", [file]).length);
  const listed = filesFor(reader, own).length > 0 ? own : files;
  return new Held(listed, listed.map(pathOf));
}

/** The folders of pictures and of their masks, if `within` holds just those. @type {(all: Held, within?: string) => Promise<object | undefined>} */
async function pairedFolders(all, within) {
  const { classes } = await fromImages(/** @type {File} */ (all.value), { folder: within }).catch(() => ({
    classes: [],
  }));
  const mask = classes.find((name) => PAIRED_FOLDERS.mask.test(name));
  const image = classes.find((name) => name !== mask && PAIRED_FOLDERS.image.test(name));
  const prefix = within ? `${within.replace(/\/$/, "")}/` : "";
  return classes.length === 2 && image && mask ? { image: prefix + image, mask: prefix + mask } : undefined;
}

/** The tables that may describe the files, with the likeliest first. @type {(files: File[], signal: AbortSignal) => Promise<[string, import("./recipe.js").Named][]>} */
async function tablesBeside(files, signal) {
  const held = (/** @type {File} */ file) => new Held(file, pathOf(file));
  if (isZip(files)) {
    const found = [];
    for (const member of ZIPPED_TABLES) {
      const source = { fromCsv: { file: held(files[0]), member } };
      const isThere = await open({ source, then: [] }, signal).then(Boolean, ({ code }) => code === "FORMAT");
      if (isThere) found.push(/** @type {[string, object]} */ ([member, source]));
    }
    return found;
  }
  const tables = [
    ...filesFor("fromJsonl", files).filter(({ name }) => /\.jsonl$/i.test(name)),
    ...filesFor("fromCsv", files),
  ];
  const isLikely = (/** @type {File} */ { name }) => Number(/^(metadata|labels)\./i.test(name));
  return tables
    .sort((a, b) => isLikely(b) - isLikely(a))
    .slice(0, ZIPPED_TABLES.length)
    .map((file) => [
      file.name,
      ENDINGS.fromCsv.test(file.name) ? { fromCsv: { file: held(file) } } : { fromJsonl: { files: held(file) } },
    ]);
}

/** @typedef {{ recipe: Recipe, notes: string[] }} Opened The notes say what was left out. */
/** @typedef {{ options: Record<string, any>, encoding?: string, signal: AbortSignal }} Asked */

/** @type {(reader: Reader, files: File[], asked: Asked) => Promise<Opened>} */
async function folderSource(reader, files, { options, encoding, signal }) {
  const all = collection(reader, files);
  const mayPair = reader === "fromImages" && !options.classes && typeof options.folder !== "object";
  const folder = (mayPair && (await pairedFolders(all, options.folder))) || options.folder;
  const each = (/** @type {unknown} */ same) => Object.fromEntries(Object.keys(folder).map((field) => [field, same]));
  const given =
    typeof folder === "object"
      ? { files: new Held(each(all.value), each(all.json)), ...options, folder }
      : { files: all, ...options };
  const recipe = { source: { [reader]: given }, then: [] };
  const notes = [];
  for (const [name, source] of await tablesBeside(files, signal)) {
    try {
      const own = source.fromCsv && encoding ? { fromCsv: { ...source.fromCsv, encoding } } : source;
      return { recipe: await withLabels(recipe, own, signal), notes: [] };
    } catch (error) {
      notes.push(`${name} is not used: ${/** @type {Error} */ (error).message}.`);
    }
  }
  return { recipe, notes };
}

/** @type {(reader: Reader, files: File[], asked: Asked) => Promise<Opened>} */
export async function sourceOf(reader, files, asked) {
  if (reader === "fromImages" || reader === "fromAudio") return folderSource(reader, files, asked);
  // The visitor may have chosen a reader that the files' names do not suggest.
  const suited =
    filesFor(reader, files).length > 0 ? filesFor(reader, files) : files.filter((file) => !isTokenizer(file));
  const hasName = (/** @type {RegExp} */ pattern) => suited.some((file) => pattern.test(pathOf(file)));
  const [hasTraining, hasLines] = [hasName(TRAINING), hasName(/\.jsonl/i)];
  const isLeftOut = (/** @type {File} */ file) =>
    (hasTraining && HELD_OUT.test(pathOf(file)) && !TRAINING.test(pathOf(file))) ||
    (hasLines && /\.json$/i.test(file.name));
  const own = suited.filter((file) => !isLeftOut(file)).sort((a, b) => (pathOf(a) < pathOf(b) ? -1 : 1));
  const leftOut = suited.filter(isLeftOut).map(({ name }) => name);
  const opened = (/** @type {object} */ given) => ({
    recipe: { source: { [reader]: { ...given, ...asked.options } }, then: [] },
    notes: leftOut.length > 0 ? [`Not read, as no part of the training data: ${leftOut.join(", ")}.`] : [],
  });
  if (reader === "fromNpy") {
    const byField = (/** @type {(file: File) => unknown} */ of) =>
      Object.fromEntries(own.map((file) => [withoutEnding(file.name), of(file)]));
    return opened({
      files: new Held(
        byField((file) => file),
        byField(pathOf),
      ),
    });
  }
  if (reader !== "fromCsv" && reader !== "fromNpz") return opened({ files: new Held(own, own.map(pathOf)) });
  if (own.length > 1) throw new Error(`Give one such file at a time, and not both ${own[0].name} and ${own[1].name}.`);
  return opened({ file: new Held(own[0], pathOf(own[0])) });
}
