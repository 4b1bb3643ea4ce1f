import type { Dataset } from "../data/dataset.js";
import { Step } from "../data/step.js";
import type { FolderLike } from "../files/folders.js";
import type { ReadOptions } from "../files/reading.js";
import type { FileLike } from "../files/recognise.js";
import type { PlainObject } from "../plain.js";
import type { DType, NumberDType, Tensor } from "../tensor.js";
import { expectWorkers } from "../runtime/instances.js";
import { open, readOne } from "./open.js";
import type { FromImagesOptions, FromTarOptions } from "./options.generated.js";

/** While a folder is listed, `onProgress` counts its files. */
export interface ImageOptions extends FromImagesOptions, ReadOptions {}

/** `image` is upright, and has the shape [height, width, channels]. Pictures with no labels have no `label`. */
export interface LabelledImage<D extends DType = "uint8"> {
  image: Tensor<D>;
  label: Tensor<"int32">;
}

/** Pictures from a folder, a zip archive or a list, with classes from `labels` or from the names of their folders. */
export function fromImages(
  images: FolderLike,
  options?: ImageOptions & { channels?: 1 | 3 },
): Promise<Dataset<LabelledImage>>;
export function fromImages(images: FolderLike, options?: ImageOptions): Promise<Dataset<LabelledImage<NumberDType>>>;
/** A field for each folder. Files are paired by their paths without the extensions. */
export function fromImages<K extends string>(
  folders: Record<K, FolderLike>,
  options: ImageOptions & ({ labels: object } | { classes: object }),
): Promise<Dataset<Record<K | "label", Tensor<NumberDType>>>>;
export function fromImages<K extends string>(
  folders: Record<K, FolderLike>,
  options?: ImageOptions,
): Promise<Dataset<Record<K, Tensor<NumberDType>>>>;
export function fromImages(images: unknown, options?: ImageOptions): Promise<Dataset<unknown>> {
  expectWorkers();
  return open("fromImages", images, options);
}

/** WebDataset shards, in which the members with one stem make a sample. `S` may state the fields that they have. */
export function fromTar<S = LabelledImage>(
  files: FileLike | Iterable<FileLike>,
  options?: FromTarOptions & ReadOptions,
): Promise<Dataset<S>> {
  expectWorkers();
  return open("fromTar", files, options);
}

/** One of the last two steps gives `float32`. */
type Preprocessing = [...Step<"same">[], Step<"float32">, Step<"same">];

/** The steps that a Hugging Face `preprocessor_config.json` asks for. It names any key that it cannot honour. */
export async function preprocess(file: FileLike, options?: ReadOptions): Promise<Preprocessing> {
  const [, text] = await readOne<string>("preprocess", file, options, ({ native }, files) =>
    native.NativeOpening.preprocess(files),
  );
  const entries = (JSON.parse(text) as PlainObject[]).flatMap((step) => Object.entries(step));
  return entries.map(([name, own]) => new Step(name, own)) as Preprocessing;
}
