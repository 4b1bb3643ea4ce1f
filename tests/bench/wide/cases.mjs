// The rows of the wide table. Each has a pipeline or the name of a callback, and peers.py knows it by its name.
import { readFileSync } from "node:fs";
import { MODELS } from "../../support/writers.mjs";

export const FOLDER = "target/bench/wide-inputs";

const PICTURES = {
  JPEG: "baseline.jpg",
  "progressive JPEG": "progressive.jpg",
  "grey JPEG": "grey.jpg",
  "lossy WebP": "lossy.webp",
  "lossless WebP": "lossless.webp",
  PNG: "rgb.png",
  "palette PNG": "palette.png",
  GIF: "palette.gif",
  BMP: "rgb.bmp",
  TIFF: "lzw.tif",
  PNM: "rgb.ppm",
};

/**
 * `field` is the one that is checked. With `opens`, the time that opening takes has a row of its own.
 * All but streams and patches are shuffled.
 */
function reading(name, source, batchSize, more) {
  const [options] = Object.values(source);
  return { name, pipeline: { source }, batchSize, field: "x", shuffle: !options.stream && !options.patchSize, ...more };
}

function pictures(folder, large) {
  const [count, batchSize] = large ? [2, 1] : [32, 16];
  return Object.entries(PICTURES).map(([name, ending]) => {
    const fromImages = { files: [`${folder}/{0..${count - 1}}-${ending}`], preload: true };
    return reading(name, { fromImages }, batchSize, { field: "image", ending, count });
  });
}

function readers(folder, large) {
  const at = (name) => `${folder}/${name}`;
  const [rows, members, stream, opens] = [{ x: at("rows.npy") }, large ? 8 : 64, true, true];
  const sequences = { files: at("tokens.npy"), sequenceLength: large ? 2048 : 64 };
  const patchSize = large ? 48 : 12;
  const queue = (file) => ({
    PatchQueue: { subjects: Array(2).fill({ t1: at(file) }), patchSize, maxLength: 8, samplesPerVolume: 4 },
  });
  const tables = ["numbers", "text"].flatMap((kind) => {
    const field = kind === "text" ? "text" : "a";
    const both = (format, reader, files) => [
      reading(`${format} of ${kind}`, { [reader]: { files } }, 256, { field, opens }),
      reading(`${format} of ${kind}, streamed`, { [reader]: { files, stream } }, 256, { field }),
    ];
    return [
      reading(`CSV of ${kind}`, { fromCsv: { file: at(`${kind}.csv`) } }, 256, { field, opens }),
      ...both("JSONL", "fromJsonl", at(`${kind}.jsonl`)),
      ...both("Parquet", "fromParquet", at(`${kind}.parquet`)),
    ];
  });
  return [
    reading("IDX", { fromIdx: { files: { x: at("rows.idx") } } }, 256, { opens }),
    reading("NPY", { fromNpy: { files: rows } }, 256, { opens }),
    reading("NPY by range", { fromNpy: { files: rows, preload: false } }, 256),
    reading("NPY, streamed", { fromNpy: { files: rows, stream } }, 256),
    reading("NPZ", { fromNpz: { file: at("stored.npz") } }, 256, { opens }),
    reading("deflated NPZ", { fromNpz: { file: at("deflated.npz") } }, 256, { opens }),
    reading("tokens", { fromTokens: sequences }, 32),
    reading("tokens, streamed", { fromTokens: { ...sequences, stream } }, 32),
    reading("tar", { fromTar: { files: at("shard.tar"), preload: false } }, members, { field: "bin", opens }),
    reading("tar, streamed", { fromTar: { files: at("shard.tar"), stream } }, members, { field: "bin" }),
    reading("gzipped tar, streamed", { fromTar: { files: at("shard.tar.gz"), stream } }, members, { field: "bin" }),
    reading("zip", { fromImages: { files: at("pictures.zip"), preload: true } }, members, { field: "image" }),
    reading("WAV", { fromAudio: { files: [at("{0..15}.wav")], preload: true } }, 8, { field: "audio" }),
    ...tables,
    reading("lines", { fromText: { files: at("text.txt") } }, 256, { field: "text", opens }),
    reading("lines, streamed", { fromText: { files: at("text.txt"), stream } }, 256, { field: "text" }),
    reading("patches of NIfTI", queue("scan.nii"), 4, { field: "t1", patchSize }),
    reading("patches of gzipped NIfTI", queue("scan.nii.gz"), 4, { field: "t1", patchSize }),
    reading("grid of NIfTI", { gridPatches: { files: { t1: at("scan.nii") }, patchSize } }, 4, {
      field: "t1",
      patchSize,
    }),
  ];
}

function steps(folder, large) {
  const [side, cube] = large ? [384, 80] : [32, 24];
  const npy = (files) => ({ fromNpy: { files } });
  /** A step's name may be followed by a comma and a remark. */
  const each = (source, batchSize, list, { fields = "x", method = "transform", ...more } = {}) =>
    Object.entries(list).map(([name, options]) => {
      const then = [{ [method]: { fields, steps: [{ [name.split(",")[0]]: options }] } }];
      return { name, pipeline: { source, then }, batchSize, field: [fields].flat()[0], side, cube, ...more };
    });
  const [pixels, perBatch] = [{ x: `${folder}/pixels.npy` }, large ? 2 : 32];
  const jitter = { brightness: 0.4, contrast: 0.4, saturation: 0.4 };
  const tokenizer = (model) => ({ tokenizer: readFileSync(`${MODELS}/${model}/tokenizer.json`, "utf8") });
  return [
    ...each(npy(pixels), perBatch, {
      normalize: { scale: 1 / 255, mean: [0.5, 0.4, 0.3], std: [0.2, 0.3, 0.4] },
      cast: { dtype: "float32" },
      reshape: { shape: [-1] },
      resize: { size: [side, side] },
      "resize, bicubic": { size: [side, side], interpolation: "bicubic" },
      "resize, nearest": { size: [side, side], interpolation: "nearest" },
      centerCrop: { size: side },
      randomCrop: { size: side, padding: 4 },
      randomResizedCrop: { size: side },
      letterbox: { size: side },
      randomFlip: { p: 1 },
      randomAffine: { degrees: 20 },
      "randomAffine, bilinear": { degrees: 20, interpolation: "bilinear" },
      colorJitter: jitter,
      "colorJitter, with hue": { ...jitter, hue: 0.1 },
      grayscale: {},
      gaussianNoise: {},
      gaussianBlur: { kernelSize: 7 },
      randAugment: {},
      trivialAugment: {},
      randomErasing: { p: 1 },
      channelsFirst: {},
    }),
    ...each(
      npy({ ...pixels, y: `${folder}/labels.npy` }),
      perBatch,
      { mixUp: { classes: 10 }, cutMix: { classes: 10 } },
      { fields: ["x", "y"], method: "transformBatch" },
    ),
    ...each(npy({ x: `${folder}/classes.npy` }), 256, { oneHot: { classes: large ? 1000 : 10 } }),
    ...each(npy({ boxes: `${folder}/boxes.npy` }), 32, { dropEmptyBoxes: {} }, { fields: "boxes", pad: true }),
    ...each(npy({ boxes: `${folder}/boxes.npy` }), 32, { convertBoxes: { from: "xywh" } }, { fields: "boxes" }),
    ...each(npy({ x: `${folder}/waves.npy` }), 8, {
      "resample, of sound": { from: 48_000, rate: 16_000 },
      melSpectrogram: { sampleRate: 16_000, hop: 160, mels: 80, log: "natural" },
    }),
    ...each(npy({ x: `${folder}/spectrograms.npy` }), 8, { specAugment: {} }),
    ...each(npy({ x: `${folder}/volumes.npy` }), large ? 1 : 4, {
      zScore: {},
      rescale: { percentiles: [1, 99] },
      cropOrPad: { size: cube },
      cropForeground: {},
      "randomAffine, of a volume": { degrees: 20 },
      "gaussianBlur, of a volume": { sigma: 1 },
    }),
    // These need an affine, which only a subject has. So each sample is read from its file, and one patch is cut.
    ...Object.entries({ reorient: { orientation: "LPS" }, resample: { spacing: 1.3 } }).map(([name, options]) => {
      const [subjects, patchSize] = [Array(2).fill({ t1: `${folder}/scan.nii` }), cube / 2];
      const queue = {
        subjects,
        patchSize,
        maxLength: 1,
        samplesPerVolume: 1,
        transform: { t1: [{ [name]: options }] },
      };
      return reading(name, { PatchQueue: queue }, 1, { field: "t1", side, cube });
    }),
    ...each(
      { fromText: { files: `${folder}/few.txt` } },
      16,
      { "tokenize, gpt2": tokenizer("gpt2"), "tokenize, bert-base-uncased": tokenizer("bert-base-uncased") },
      { fields: "text", pad: true },
    ),
  ];
}

/** Each gives `count` rows of `width` floats, where row i holds i, i + 1 and so on. */
function callbacks(large) {
  const sizes = large ? { width: 30_000, count: 256, batchSize: 16 } : { width: 8, count: 4096, batchSize: 64 };
  return ["get", "map", "batch", "stateful", "chunks"].map((callback) => ({
    name: `callback: ${callback}`,
    callback,
    field: "x",
    ...sizes,
  }));
}

export function cases() {
  const of = (size) => {
    const given = [`${FOLDER}/${size}`, size === "large"];
    const all = [...pictures(...given), ...readers(...given), ...steps(...given), ...callbacks(size === "large")];
    return all.map((one) => ({ ...one, size, folder: given[0] }));
  };
  const [small, large] = [of("small"), of("large")];
  return small.flatMap((one, at) => [one, large[at]]);
}
