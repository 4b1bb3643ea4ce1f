import * as check from "../checks.js";
import type { Dataset } from "../data/dataset.js";
import { type FolderLike, list } from "../files/folders.js";
import { READ_OPTIONS, type ReadOptions } from "../files/reading.js";
import type { FileLike } from "../files/recognise.js";
import { unlessAborted } from "../runtime/aborting.js";
import type { Tensor } from "../tensor.js";
import { PRELOAD_OPTIONS, type PreloadOptions, recogniseAll } from "./arrays.js";
import { open } from "./open.js";

/** While a folder is listed, `onProgress` counts its files. */
export interface ImageOptions extends ReadOptions {
  /** The names of the labels. Each image then takes the nearest of its folders that is among them. */
  classes?: readonly string[];
}

/** `image` is upright RGB, of the shape [height, width, 3]. */
export interface LabelledImage {
  image: Tensor;
  label: Tensor<"int32">;
}

/** JPEG, PNG and WebP files, with classes from the names of their folders. */
export async function fromImages(images: FolderLike, options?: ImageOptions): Promise<Dataset<LabelledImage>> {
  const checked = check.options("fromImages", options, { ...READ_OPTIONS, classes: check.texts });
  const report = (file: string, loaded: number): unknown => checked.onProgress?.({ file, loaded, total: undefined });
  const { folder, subfolders, entries } = await unlessAborted(list(images, checked, report), checked.signal);
  return open(
    entries.map(([, source]) => source),
    checked,
    (native, files) => native.NativeOpening.images(files, folder, subfolders, checked.classes),
    { paths: entries.map(([path]) => path) },
  );
}

/** WebDataset shards, in which the members with one stem make a sample. `S` may state the fields that they have. */
export async function fromTar<S = LabelledImage>(
  files: FileLike | Iterable<FileLike>,
  options?: PreloadOptions,
): Promise<Dataset<S>> {
  const checked = check.options("fromTar", options, PRELOAD_OPTIONS);
  return open(recogniseAll("fromTar", files, checked), checked, (native, files) =>
    native.NativeOpening.shards(files, checked.preload),
  );
}
