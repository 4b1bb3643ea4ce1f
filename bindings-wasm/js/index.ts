/// <reference lib="esnext.disposable" preserve="true" />
export { type ArrayColumn, fromArrays } from "./data/arrays.js";
export type { Dataset } from "./data/dataset.js";
export { fromIterable } from "./data/iterable.js";
export { concat, mix, zip } from "./data/joins.js";
export { fromModule } from "./data/module.js";
export type * from "./data/options.generated.js";
export { type DatasetLike, fromChunks, fromSource } from "./data/sources.js";
export type { Size, Step } from "./data/step.js";
export * from "./data/steps.generated.js";
export type { EncodeOptions, Tokenizer } from "./data/tokenizer.js";
export type { Moments, Packed, Transformed } from "./data/types.js";
export type * from "./contracts.js";
export { BatchlineError, type ErrorCode } from "./errors.js";
export type { NetworkOptions } from "./files/endpoint.js";
export type { DirectoryHandleLike, FolderLike } from "./files/folders.js";
export type { Progress, ReadOptions } from "./files/reading.js";
export type { FileHandleLike, FileLike } from "./files/recognise.js";
export type { Batch, Fields } from "./loader/batch.js";
export { DataLoader } from "./loader/loader.js";
export type { CollateOptions, DataLoaderOptions, FullDataLoaderOptions, Pad, Sampler } from "./loader/options.js";
export type { BucketOptions, PadOptions } from "./loader/options.generated.js";
export type { Stats } from "./loader/stats.js";
export { ThreadBuffer, type ThreadBufferOptions } from "./loader/thread-buffer.js";
export { type PictureOptions, toImageData } from "./picture.js";
export {
  type NpyOptions,
  type NpzOptions,
  type PreloadOptions,
  type TokenOptions,
  fromIdx,
  fromNpy,
  fromNpz,
  fromTokens,
} from "./readers/arrays.js";
export { type AudioOptions, type LabelledAudio, fromAudio } from "./readers/audio.js";
export { type ColumnType, type CsvOptions, fromCsv } from "./readers/csv.js";
export { type ImageOptions, type LabelledImage, fromImages, fromTar, preprocess } from "./readers/images.js";
export { fromPipeline } from "./readers/pipeline.js";
export {
  type JsonlOptions,
  type ParquetOptions,
  type TextOptions,
  fromJsonl,
  fromParquet,
  fromText,
  loadTokenizer,
} from "./readers/text.js";
export type { DType, NumberDType, Numbers, Tensor, TensorLike, TypedArray } from "./tensor.js";
export { type AggregatorOptions, GridAggregator, type GridOptions, gridPatches } from "./readers/grid.js";
export { type Patch, PatchQueue, type PatchQueueOptions } from "./readers/queue.js";
export type { Subject, SubjectSource, SubjectValue, VolumeTransform } from "./readers/subjects.js";
export { type Volume, type VolumeLike, readNifti, writeNifti } from "./readers/volume.js";
