// Arrays in files. Small files are held in memory, and large ones are read by range.
import * as check from "../checks.js";
import type { Dataset } from "../data/dataset.js";
import type { NetworkOptions } from "../files/endpoint.js";
import { READ_OPTIONS, type ReadOptions } from "../files/reading.js";
import { type FileLike, recognise } from "../files/recognise.js";
import type { Source } from "../files/source.js";
import { type DType, DTYPES, type Tensor } from "../tensor.js";
import { open } from "./open.js";

export interface PreloadOptions extends ReadOptions {
  /** Whether to hold the files in memory. By default they are if they total at most 128 MiB. */
  preload?: boolean;
}

export interface NpzOptions<K extends string = string> extends PreloadOptions {
  /** The arrays to take. By default, all. */
  fields?: readonly K[];
}

export interface TokenOptions extends PreloadOptions {
  /** The tokens in each of `x` and `y`. */
  sequenceLength: number;
  /** The little-endian type of raw files. Files with a header state their own. */
  dtype?: DType;
}

/** @internal */
export const PRELOAD_OPTIONS = { ...READ_OPTIONS, preload: check.flag };

/** @internal One file, or a list of them. */
export function recogniseAll(owner: string, files: unknown, network: NetworkOptions): Source[] {
  const list: unknown[] = check.isIterable(files) ? [...files] : [files];
  return list.map((file, at) => recognise(file, `${owner}'s file ${String(at)}`, network));
}

async function fromEach<S>(
  owner: string,
  format: "idx" | "npy",
  files: unknown,
  options: unknown,
): Promise<Dataset<S>> {
  const checked = check.options(owner, options, PRELOAD_OPTIONS);
  if (!check.isRecord(files)) check.refuse(`${owner}'s argument`, files, "an object with a file for each field");
  const sources = Object.entries(files).map(([field, file]) => recognise(file, `the file for "${field}"`, checked));
  const fields = Object.keys(files);
  return open(sources, checked, (native, files) => native.NativeOpening[format](files, fields, checked.preload));
}

/** A dataset of IDX files, the format of MNIST, plain or gzipped. Each file becomes a field. */
export function fromIdx<K extends string>(
  files: Record<K, FileLike>,
  options?: PreloadOptions,
): Promise<Dataset<Record<K, Tensor>>> {
  return fromEach("fromIdx", "idx", files, options);
}

/** A dataset of NumPy's `.npy` files. Each file becomes a field. */
export function fromNpy<K extends string>(
  files: Record<K, FileLike>,
  options?: PreloadOptions,
): Promise<Dataset<Record<K, Tensor>>> {
  return fromEach("fromNpy", "npy", files, options);
}

/** A dataset of the arrays in NumPy's `.npz` archive. */
export async function fromNpz<K extends string = string>(
  file: FileLike,
  options?: NpzOptions<K>,
): Promise<Dataset<Record<K, Tensor>>> {
  const checked = check.options("fromNpz", options, { ...PRELOAD_OPTIONS, fields: check.texts });
  const { fields, preload } = checked;
  return open([recognise(file, "the NPZ file", checked)], checked, (native, files) =>
    native.NativeOpening.npz(files, fields, preload),
  );
}

/** Sequences for next-token prediction, from llm.c shards, NPY files or raw files. `y` is `x` one token later. */
export async function fromTokens(
  files: FileLike | Iterable<FileLike>,
  options: TokenOptions,
): Promise<Dataset<{ x: Tensor<"int32">; y: Tensor<"int32"> }>> {
  const checks = { ...PRELOAD_OPTIONS, sequenceLength: check.whole, dtype: check.oneOf(DTYPES) };
  const checked = check.options("fromTokens", options, checks);
  const length = check.whole(checked.sequenceLength, "sequenceLength");
  const dtype = checked.dtype && DTYPES.indexOf(checked.dtype);
  return open(recogniseAll("fromTokens", files, checked), checked, (native, files) =>
    native.NativeOpening.tokens(files, length, dtype, checked.preload),
  );
}
