/// <reference lib="esnext.disposable" preserve="true" />
export { fromArrays } from "./data/arrays.js";
export type { Dataset, Transformed } from "./data/dataset.js";
export type { FileHandleLike, FileLike, Progress, ReadOptions } from "./data/files.js";
export { fromIdx } from "./data/idx.js";
export { type DatasetLike, concat, fromChunks, fromSource } from "./data/sources.js";
export { type NormalizeOptions, type Step, cast, normalize } from "./data/steps.js";
export type * from "./data/types.js";
export { BatchlineError, type ErrorCode } from "./errors.js";
export type { Batch, Fields } from "./loading/batch.js";
export { DataLoader } from "./loading/loader.js";
export type {
  CollateOptions,
  DataLoaderOptions,
  FullDataLoaderOptions,
  Mode,
  Pad,
  Sampler,
} from "./loading/options.js";
export type { Stats } from "./loading/stats.js";
export { ThreadBuffer, type ThreadBufferOptions } from "./loading/thread-buffer.js";
export type { DType, Numbers, Tensor, TensorLike, TypedArray } from "./tensor.js";
