// The shapes of samples, and of the datasets that users write.
import type { DType, DTypeOf, Numbers, Tensor, TensorLike } from "./tensor.js";

/** One field of a sample. A number is batched as `float64`, a bigint as `int64` and a boolean as `bool`. */
export type SampleValue = number | bigint | boolean | string | Numbers | TensorLike;
export type Sample = Record<string, SampleValue>;

/** The fields that samples of type `S` are stacked into. */
export type Stacked<S> = { [K in keyof S]: StackedValue<S[K]> };
type StackedValue<V> = V extends string
  ? string[]
  : V extends number
    ? Tensor<"float64">
    : V extends bigint
      ? Tensor<"int64">
      : V extends boolean
        ? Tensor<"bool">
        : V extends Tensor
          ? V
          : Tensor<DTypeOf<V>>;

/** A name or a number for each sample, such as `column` gives. */
export type Labels = Numbers | readonly string[] | TensorLike;

/** The form of a field's pictures: RGB, grey, or the files' own channels, type and palette indices. */
export type Channels = 3 | 1 | "stored";

/** A label for each file of a list, or labels whose keys are the files' names or stems, also as a list of pairs. */
export type FileLabels =
  | Labels
  | Readonly<Record<string, string>>
  | Readonly<Record<string, number>>
  | ReadonlyMap<string | number, string | number>
  | readonly (readonly (string | number)[])[];

/** What a field stands for, which decides what steps do to it. */
export type Role = "image" | "mask" | "boxes" | "points" | "volume" | "audio" | "text" | "values";

/** One field of a sample. An axis that differs from sample to sample is `null`. */
export interface FieldSchema {
  dtype: DType | "string";
  shape: (number | null)[];
  role: Role;
}

/** Where loading runs: on workers over shared memory, on workers with memory of their own, or on the caller's thread. */
export type Mode = "threads" | "workers" | "inline";

/** What your function is told about its call. */
export interface Context {
  /** A float in [0, 1). Draw only from this, and the batches follow from the seed alone. */
  readonly random: () => number;
  /** The epoch that the result is for. */
  readonly epoch: number;
  /**
   * The sample's index in the dataset that your function was given to, whatever is made of that one later. For `load` it
   * is the chunk's number, and in stateful data a position.
   */
  readonly index: number;
  /** Aborted once the result is no longer wanted, since the loader closed or left the epoch. */
  readonly signal: AbortSignal;
}

export type Awaitable<T> = T | PromiseLike<T>;

/** Your own data, by index. Asynchronous calls overlap. */
export interface IndexedSource<S = Sample> {
  readonly length: number;
  get(index: number, context: Context): Awaitable<S>;
  /** The name of each label. */
  readonly classes?: readonly string[];
}

/** Your own stream, which decides its content and its end. */
export interface StatefulSource<S = Sample> {
  /** About `size` samples, or `null` at the epoch's end. Calls overlap only without `enforceOrdering`. */
  getBatch(size: number, context: Context): Awaitable<readonly S[] | null>;
  /** Starts an epoch, once earlier calls have returned. */
  reset?(epoch: number): unknown;
  /** The present state. Prefetch runs ahead of any checkpoint, so this is called after every batch. */
  save?(): Awaitable<Uint8Array>;
  load?(state: Uint8Array): unknown;
  readonly classes?: readonly string[];
}

/** Your own data, a chunk at a time. */
export interface ChunkedSource<S = Sample> {
  /** How many samples each chunk gives. */
  readonly counts?: Numbers;
  /** In place of `counts`, the number of chunks. The data is then a stream, and each may give any number of samples. */
  readonly length?: number;
  load(chunk: number, context: Context): Awaitable<readonly S[]>;
  /** How many samples are mixed at a time. With `counts`, the default is four times the largest. */
  readonly window?: number;
  /** How many chunks of a stream are mixed at a time. The default is 8. */
  readonly interleave?: number;
  readonly classes?: readonly string[];
}
