// Decides which reader takes the visitor's files, and how it is given them.
import { fromAudio, fromImages, loadTokenizer } from "batchline";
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
const MASK_FOLDER = /mask|seg|annot|trimap|label/i;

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
    const seen = await fromAudio(files[0], { sampleRate: 16_000 }).then((clips) => clips.name(0) ?? "", String);
    const hasPictures = await fromImages(files[0]).then(
      (pictures) => ENDINGS.fromImages.test(pictures.name(0) ?? ""),
      () => false,
    );
    return ENDINGS.fromAudio.test(seen) || (!hasPictures && !/has no/.test(seen)) ? "fromAudio" : "fromImages";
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

/** The two folders of pictures and their masks, if that is what there is. @type {(files: File[]) => Promise<object | undefined>} */
async function pairedFolders(files) {
  const parents = filesFor("fromImages", files).map((file) => pathOf(file).split("/").slice(1, -1)[0] ?? "");
  const folders = isZip(files)
    ? await fromImages(files[0]).then(
        ({ classes }) => classes,
        () => [],
      )
    : [...new Set(parents)];
  const [mask, image] = [true, false].map((isMask) => folders.find((name) => MASK_FOLDER.test(name) === isMask));
  return folders.length === 2 && image && mask ? { image, mask } : undefined;
}

/** Joins a table that has a row for each picture or clip, as the Hub's metadata.jsonl does. @type {(recipe: Recipe, files: File[], signal: AbortSignal) => Promise<Recipe>} */
async function withMetadata(recipe, files, signal) {
  const reader = filesFor("fromJsonl", files).length > 0 ? "fromJsonl" : "fromCsv";
  const [file] = filesFor(reader, files).filter(({ name }) => /^(metadata|labels)\./i.test(name));
  if (!file) return recipe;
  const { source } = await sourceOf(reader, [file], {}, signal);
  const [samples, table] = [await open(recipe, signal), await open({ source, then: [] }, signal)];
  const stemOf = (/** @type {string} */ path) => withoutEnding(path.split(/[/\\]/).at(-1) ?? "");
  const stems = Array.from({ length: samples.length }, (_, at) => stemOf(samples.name(at) ?? ""));
  for (const [column, { dtype }] of Object.entries(table.schema ?? {})) {
    const names =
      dtype === "string"
        ? /** @type {string[]} */ (/** @type {unknown} */ (await table.column(column, { signal })))
        : [];
    const rows = new Map(names.map((name, row) => [stemOf(name), row]));
    const order = stems.map((stem) => rows.get(stem));
    if (rows.size < names.length || new Set(order).size < order.length || order.includes(undefined)) continue;
    const isInOrder = order.length === table.length && order.every((row, at) => row === at);
    // The table's own label takes the place of the folders'.
    const kept = Object.keys(samples.schema ?? {}).filter((name) => !(name in (table.schema ?? {})));
    const own =
      kept.length < Object.keys(samples.schema ?? {}).length ? { ...recipe, then: [{ select: kept }] } : recipe;
    return { source: { zip: [own, { source, then: isInOrder ? [] : [{ subset: order }] }] }, then: [] };
  }
  throw new Error(
    `${file.name} has no column that names each of the ${samples.length} files once, so it cannot be joined to them.`,
  );
}

/** @type {(reader: Reader, files: File[], options: Record<string, any>, signal: AbortSignal) => Promise<Recipe>} */
export async function sourceOf(reader, files, options, signal) {
  const recipe = (/** @type {object} */ given) => ({ source: { [reader]: { ...given, ...options } }, then: [] });
  if (reader === "fromImages" || reader === "fromAudio") {
    const [all, folder] = [
      collection(reader, files),
      options.folder ?? (reader === "fromImages" && (await pairedFolders(files))),
    ];
    const each = (/** @type {unknown} */ same) => Object.fromEntries(Object.keys(folder).map((field) => [field, same]));
    const given =
      typeof folder === "object" ? { files: new Held(each(all.value), each(all.json)), folder } : { files: all };
    return withMetadata(recipe(given), files, signal);
  }
  // The visitor may have chosen a reader that the files' names do not suggest.
  const suited =
    filesFor(reader, files).length > 0 ? filesFor(reader, files) : files.filter((file) => !isTokenizer(file));
  const own = suited.sort((a, b) => (pathOf(a) < pathOf(b) ? -1 : 1));
  if (reader === "fromNpy") {
    const byField = (/** @type {(file: File) => unknown} */ of) =>
      Object.fromEntries(own.map((file) => [withoutEnding(file.name), of(file)]));
    return recipe({
      files: new Held(
        byField((file) => file),
        byField(pathOf),
      ),
    });
  }
  if (reader !== "fromCsv" && reader !== "fromNpz") return recipe({ files: new Held(own, own.map(pathOf)) });
  if (own.length > 1) throw new Error(`Give one such file at a time, and not both ${own[0].name} and ${own[1].name}.`);
  return recipe({ file: new Held(own[0], pathOf(own[0])) });
}
