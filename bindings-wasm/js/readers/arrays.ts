// Arrays in files. Small files are held in memory, and large ones are read by range.
import type { Dataset } from "../data/dataset.js";
import type { ReadOptions } from "../files/reading.js";
import type { FileLike } from "../files/recognise.js";
import type { NumberDType, Tensor } from "../tensor.js";
import { open } from "./open.js";
import type { FromIdxOptions, FromNpyOptions, FromNpzOptions, FromTokensOptions } from "./options.generated.js";

export type PreloadOptions = FromIdxOptions & ReadOptions;
export type NpyOptions = FromNpyOptions & ReadOptions;
export type NpzOptions<K extends string = string> = FromNpzOptions & ReadOptions & { fields?: readonly K[] };
export type TokenOptions = FromTokensOptions & ReadOptions;

/** A dataset of IDX files, the format of MNIST, plain or gzipped. Each file becomes a field. */
export function fromIdx<K extends string>(
  files: Record<K, FileLike>,
  options?: PreloadOptions,
): Promise<Dataset<Record<K, Tensor<NumberDType>>>> {
  return open("fromIdx", files, options);
}

/** A dataset of NumPy's `.npy` files. Each file becomes a field. A stream may have several files for each. */
export function fromNpy<K extends string>(
  files: Record<K, FileLike | Iterable<FileLike>>,
  options?: NpyOptions,
): Promise<Dataset<Record<K, Tensor>>> {
  return open("fromNpy", files, options);
}

/** A dataset of the arrays in NumPy's `.npz` archive. */
export function fromNpz<K extends string = string>(
  file: FileLike,
  options?: NpzOptions<K>,
): Promise<Dataset<Record<K, Tensor>>> {
  return open("fromNpz", file, options);
}

/** Sequences for next-token prediction, from llm.c shards, NPY files or raw files. `y` is `x` one token later. */
export function fromTokens(
  files: FileLike | Iterable<FileLike>,
  options: TokenOptions,
): Promise<Dataset<{ x: Tensor<"int32">; y: Tensor<"int32"> }>> {
  return open("fromTokens", files, options);
}
