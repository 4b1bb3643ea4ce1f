/// <reference lib="esnext.disposable" preserve="true" />
export { fromArrays } from "./data/arrays.js";
export type { Dataset, Moments, Transformed } from "./data/dataset.js";
export * from "./data/image-steps.js";
export { fromModule } from "./data/module.js";
export { type DatasetLike, concat, fromChunks, fromSource } from "./data/sources.js";
export { type NormalizeOptions, type Step, cast, normalize, oneHot, rescale, reshape, zScore } from "./data/steps.js";
export type * from "./data/types.js";
export { BatchlineError, type ErrorCode } from "./errors.js";
export type { NetworkOptions } from "./files/endpoint.js";
export type { DirectoryHandleLike, FolderLike } from "./files/folders.js";
export type { Progress, ReadOptions } from "./files/reading.js";
export type { FileHandleLike, FileLike } from "./files/recognise.js";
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
export {
  type NpzOptions,
  type PreloadOptions,
  type TokenOptions,
  fromIdx,
  fromNpy,
  fromNpz,
  fromTokens,
} from "./readers/arrays.js";
export { type ColumnType, type CsvOptions, fromCsv } from "./readers/csv.js";
export { type ImageOptions, type LabelledImage, fromImages, fromTar } from "./readers/images.js";
export type { DType, Numbers, Tensor, TensorLike, TypedArray } from "./tensor.js";
export { type AggregatorOptions, GridAggregator, type GridOptions, gridPatches } from "./volumes/grid.js";
export { type Patch, PatchQueue, type PatchQueueOptions } from "./volumes/queue.js";
export type { Subject, SubjectSource, VolumeTransform } from "./volumes/subjects.js";
export { type Volume, type VolumeLike, readNifti, writeNifti } from "./volumes/volume.js";
