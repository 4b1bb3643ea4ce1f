// Generated from the definitions in core/src. `make generate` writes it anew.
import type { Channels } from "../contracts.js";
import type { FileLabels } from "../contracts.js";
import type { Dataset } from "../data/dataset.js";
import type { Step } from "../data/step.js";
import type { Numbers } from "../tensor.js";
import type { PatchSampler } from "./subjects.js";

export interface FromIdxOptions {
  /**
   * Whether to hold the files in memory, or else read them by range. Unset, they are held if they total at most 128
   * MiB.
   */
  preload?: boolean;
}

export interface FromNpyOptions {
  /**
   * Whether to hold the files in memory, or else read them by range. Unset, they are held if they total at most 128
   * MiB.
   */
  preload?: boolean;
  /**
   * Reads the shards from front to back in bounded memory, and opens only the first beforehand. The dataset then has no
   * length. The default is `false`.
   */
  stream?: boolean;
  /**
   * The records of a stream that a shuffle mixes at once. Unset, windows grow from 4 MiB to 48 MiB or 65,536 records.
   */
  window?: number;
  /**
   * The shards of a stream that a shuffle has open at once. Unset, it is 8.
   */
  interleave?: number;
}

export interface FromNpzOptions {
  /**
   * The arrays to take. Unset, all of them.
   */
  fields?: readonly string[];
  /**
   * Whether to hold the files in memory, or else read them by range. Unset, they are held if they total at most 128
   * MiB.
   */
  preload?: boolean;
}

export interface FromTokensOptions {
  /**
   * The tokens in each of `x` and `y`.
   */
  sequenceLength: number;
  /**
   * The little-endian type of raw files. Files with a header state their own.
   */
  dtype?: "bool" | "uint8" | "uint16" | "uint32" | "uint64" | "int8" | "int16" | "int32" | "int64" | "float16" | "float32" | "float64" | "bfloat16";
  /**
   * Whether to hold the files in memory, or else read them by range. Unset, they are held if they total at most 128
   * MiB.
   */
  preload?: boolean;
  /**
   * Reads the shards from front to back in bounded memory, and opens only the first beforehand. The dataset then has no
   * length. The default is `false`.
   */
  stream?: boolean;
  /**
   * The records of a stream that a shuffle mixes at once. Unset, windows grow from 4 MiB to 48 MiB or 65,536 records.
   */
  window?: number;
  /**
   * The shards of a stream that a shuffle has open at once. Unset, it is 8.
   */
  interleave?: number;
}

export interface FromCsvOptions {
  /**
   * The columns of `x`. Unset, all but the label and pandas' index.
   */
  features?: readonly (string | number)[];
  /**
   * The column of `y`: `float32` for numbers, and `int32` named by the dataset's classes for text.
   */
  label?: string | number;
  /**
   * The features that are made one-hot.
   */
  categorical?: readonly (string | number)[];
  /**
   * What becomes of a missing value. Unset, it is an error in `x` and `y`, and else NaN or an empty string.
   */
  missing?: "error" | "drop" | "nan";
  /**
   * The cells that stand for a missing value, beside empty ones. Unset, they are `NA`, `?` and the like.
   */
  missingValues?: readonly string[];
  /**
   * One ASCII character. A space stands for any run of spaces and tabs. Unset, the rows show it.
   */
  delimiter?: string;
  /**
   * Whether quotes enclose cells. Unset, they do, except where that cannot be so in a tab-separated file.
   */
  quoted?: boolean;
  /**
   * The mark before a fraction. Unset, the numbers must show it.
   */
  decimal?: "." | ",";
  /**
   * The row of the names, counted from 1, or false if there is none. Unset, titles above it are passed over.
   */
  header?: number | boolean;
  /**
   * `utf-8`, `utf-16le`, `utf-16be` or `windows-1252`. Unset, it is UTF-8. A byte order mark overrules it.
   */
  encoding?: string;
  /**
   * A type for each of some columns, or one for all. Elsewhere the cells decide.
   */
  types?: "number" | "string" | Readonly<Record<string, "number" | "string">>;
  /**
   * The names of the labels, in the order in which to number them. Any other is then an error.
   */
  classes?: readonly string[];
  /**
   * The same for each of some categorical columns.
   */
  categories?: Readonly<Record<string, readonly string[]>>;
  /**
   * Another table, whose options, columns, classes and categories this one takes where its own leave them unset.
   */
  like?: Dataset<unknown>;
  /**
   * The table's path, where the file is a zip archive that holds it.
   */
  member?: string;
}

export interface FromImagesOptions {
  /**
   * The names of the labels, in their order. Without `labels`, each image takes the nearest of its folders that is
   * among them. Unset, they are the names that occur, sorted.
   */
  classes?: readonly string[];
  /**
   * A name or a number for each file of a list, or an object of those whose keys are the files' names or stems.
   */
  labels?: FileLabels;
  /**
   * 3 for RGB, 1 for grey, or `"stored"` for the files' own channels, type and palette indices. Unset, `image` and
   * JPEGs are RGB, and other fields are as stored. An object sets it for each of some fields.
   */
  channels?: Channels | Readonly<Record<string, Channels>>;
  /**
   * Takes only this folder within the archive or the folder. An object sets it for each of some fields.
   */
  folder?: string | Readonly<Record<string, string>>;
  /**
   * Whether to hold the files in memory, undecoded. Otherwise each batch reads its own. The default is `false`.
   */
  preload?: boolean;
}

export interface FromAudioOptions {
  /**
   * The samples a second that all clips are resampled to. Unset, they must all have the same.
   */
  sampleRate?: number;
  /**
   * With 1, a clip is the mean of its channels, in the shape `[time]`. With more, or `"stored"` for the file's own, it
   * is `[channels, time]`. The default is `1`.
   */
  channels?: number | "stored";
  /**
   * The names of the labels, in their order, as for `fromImages`.
   */
  classes?: readonly string[];
  /**
   * A name or a number for each file of a list, or an object of those whose keys are the files' names or stems.
   */
  labels?: FileLabels;
  /**
   * Takes only this folder within the archive or the folder. An object sets it for each of some fields.
   */
  folder?: string | Readonly<Record<string, string>>;
  /**
   * Whether to hold the files in memory, undecoded. Otherwise each batch reads its own. The default is `false`.
   */
  preload?: boolean;
}

export interface FromTarOptions {
  /**
   * Whether to hold the files in memory, or else read them by range. Unset, they are held if they total at most 128
   * MiB.
   */
  preload?: boolean;
  /**
   * The form of `image`: 3 for RGB, 1 for grey, or `"stored"`. An object sets it for each of some fields.
   */
  channels?: Channels | Readonly<Record<string, Channels>>;
  /**
   * The samples a second that all sound is resampled to. Unset, all clips must have the same.
   */
  sampleRate?: number;
  /**
   * The channels of sound, as `channels` is for `fromAudio`. The default is `1`.
   */
  audioChannels?: number | "stored";
  /**
   * Reads the shards from front to back in bounded memory, and opens only the first beforehand. The dataset then has no
   * length. The default is `false`.
   */
  stream?: boolean;
  /**
   * The records of a stream that a shuffle mixes at once. Unset, windows grow from 4 MiB to 48 MiB or 65,536 records.
   */
  window?: number;
  /**
   * The shards of a stream that a shuffle has open at once. Unset, it is 8.
   */
  interleave?: number;
}

export interface FromParquetOptions {
  /**
   * The columns to read. Unset, all but pandas' index.
   */
  columns?: readonly string[];
  /**
   * What becomes of a row that has a null. `"nan"` gives NaN, an empty string or an empty list. The default is
   * `"error"`.
   */
  missing?: "error" | "drop" | "nan";
  /**
   * What pictures are decoded to, as for `fromTar`.
   */
  channels?: Channels | Readonly<Record<string, Channels>>;
  /**
   * The samples a second that all sound is resampled to. Unset, it is the one that the column states, and with none all
   * clips must have the same.
   */
  sampleRate?: number;
  /**
   * The channels of sound, as `channels` is for `fromAudio`. The default is `1`.
   */
  audioChannels?: number | "stored";
  /**
   * Reads the shards from front to back in bounded memory, and opens only the first beforehand. The dataset then has no
   * length. The default is `false`.
   */
  stream?: boolean;
  /**
   * The records of a stream that a shuffle mixes at once. Unset, windows grow from 4 MiB to 48 MiB or 65,536 records.
   */
  window?: number;
  /**
   * The shards of a stream that a shuffle has open at once. Unset, it is 8.
   */
  interleave?: number;
}

export interface FromJsonlOptions {
  /**
   * The keys to read. Unset, all are.
   */
  columns?: readonly string[];
  /**
   * The type of each of some columns, or of the numbers in its lists.
   */
  types?: Readonly<Record<string, "bool" | "uint8" | "uint16" | "uint32" | "uint64" | "int8" | "int16" | "int32" | "int64" | "float16" | "float32" | "float64" | "bfloat16" | "number" | "string">>;
  /**
   * What becomes of a record that has `null`, or lacks a key. `"nan"` gives NaN, an empty string or an empty list. The
   * default is `"error"`.
   */
  missing?: "error" | "drop" | "nan";
  /**
   * Reads the shards from front to back in bounded memory, and opens only the first beforehand. The dataset then has no
   * length. The default is `false`.
   */
  stream?: boolean;
  /**
   * The records of a stream that a shuffle mixes at once. Unset, windows grow from 4 MiB to 48 MiB or 65,536 records.
   */
  window?: number;
  /**
   * The shards of a stream that a shuffle has open at once. Unset, it is 8.
   */
  interleave?: number;
}

export interface FromTextOptions {
  /**
   * What a sample is. Blank lines divide paragraphs, and are no samples. The default is `"line"`.
   */
  by?: "line" | "paragraph" | "file";
  /**
   * Reads the shards from front to back in bounded memory, and opens only the first beforehand. The dataset then has no
   * length. The default is `false`.
   */
  stream?: boolean;
  /**
   * The records of a stream that a shuffle mixes at once. Unset, windows grow from 4 MiB to 48 MiB or 65,536 records.
   */
  window?: number;
  /**
   * The shards of a stream that a shuffle has open at once. Unset, it is 8.
   */
  interleave?: number;
}

export interface PatchQueueOptions {
  /**
   * One side, or those along x, y and z.
   */
  patchSize: number | Numbers;
  /**
   * The patches in one filling of the queue, which are mixed with each other.
   */
  maxLength: number;
  /**
   * The patches of a subject that has no count of its own.
   */
  samplesPerVolume: number;
  /**
   * A new order of the subjects in each epoch. The default is `true`.
   */
  shuffleSubjects?: boolean;
  /**
   * Mixes each filling. The default is `true`.
   */
  shufflePatches?: boolean;
  /**
   * Steps for the whole volumes of some fields. Those that move one field's voxels are done to all.
   */
  transform?: Readonly<Record<string, Step | readonly Step[]>>;
  /**
   * Where a patch's centre lies. The default is `"uniform"`.
   */
  sampler?: PatchSampler;
  /**
   * How many fillings are loaded ahead, whatever the workers. The default is `1`.
   */
  prefetchFillingSubjectFactor?: number;
  /**
   * Keeps subjects as they are before their first random step, up to so many bytes, or with `true` up to 1 GiB. The
   * default is `false`.
   */
  cache?: boolean | number;
  /**
   * Takes subjects that come out of their steps with clearly different spacings or orientations. The default is
   * `false`.
   */
  allowMixedSpaces?: boolean;
}

export interface GridPatchesOptions {
  /**
   * One side, or those along x, y and z.
   */
  patchSize: number | Numbers;
  /**
   * Even, and below the size. The default is `0`.
   */
  patchOverlap?: number | Numbers;
  /**
   * What lies beyond each face, for half the overlap. Locations then count from the padded corner.
   */
  padding?: number | "edge" | "reflect";
  /**
   * Steps for the whole volumes of some fields, before the padding. Those that move one field's voxels are done to all.
   */
  transform?: Readonly<Record<string, Step | readonly Step[]>>;
}

export interface GridAggregatorOptions {
  /**
   * `"crop"` keeps the outputs' type. The others give a mean in `float32`, plain or under a Hann window. The default is
   * `"crop"`.
   */
  overlapMode?: "crop" | "average" | "hann";
  /**
   * Keeps only each voxel's highest channel, as `int32`.
   */
  reduce?: "argmax";
}

export interface ResultOptions {
  /**
   * `"original"` undoes `reorient`, `resample`, `cropOrPad` and `cropForeground`. What was cropped away is 0. Whole
   * numbers go by nearest neighbour, and others are blended. The default is `"transformed"`.
   */
  space?: "transformed" | "original";
}
