import type { Dataset } from "../data/dataset.js";
import type { FolderLike } from "../files/folders.js";
import type { ReadOptions } from "../files/reading.js";
import type { FileLike } from "../files/recognise.js";
import type { Tensor } from "../tensor.js";
import { open } from "./open.js";
import type { FromImagesOptions, FromTarOptions } from "./options.generated.js";

/** While a folder is listed, `onProgress` counts its files. */
export interface ImageOptions extends FromImagesOptions, ReadOptions {}

/** `image` is upright RGB, of the shape [height, width, 3]. */
export interface LabelledImage {
  image: Tensor;
  label: Tensor<"int32">;
}

/** JPEG, PNG and WebP files, with classes from the names of their folders. */
export function fromImages(images: FolderLike, options?: ImageOptions): Promise<Dataset<LabelledImage>> {
  return open("fromImages", images, options);
}

/** WebDataset shards, in which the members with one stem make a sample. `S` may state the fields that they have. */
export function fromTar<S = LabelledImage>(
  files: FileLike | Iterable<FileLike>,
  options?: FromTarOptions & ReadOptions,
): Promise<Dataset<S>> {
  return open("fromTar", files, options);
}
