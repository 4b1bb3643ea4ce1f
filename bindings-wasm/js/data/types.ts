// The shapes of samples, and of the datasets that users write.
import type { Numbers, Tensor, TensorLike } from "../tensor.js";

/** One field of a sample. A number is batched as `float64`, a bigint as `int64` and a boolean as `bool`. */
export type SampleValue = number | bigint | boolean | string | Numbers | TensorLike;
export type Sample = Record<string, SampleValue>;

/** The fields that samples of type `S` are stacked into. */
export type Stacked<S> = { [K in keyof S]: StackedValue<S[K]> };
type StackedValue<V> = V extends string
  ? string[]
  : V extends number
    ? Tensor<"float64">
    : V extends Tensor
      ? V
      : Tensor;

/** What your function is told about its call. */
export interface Context {
  /** A float in [0, 1). Draw only from this, and the batches follow from the seed alone. */
  readonly random: () => number;
  /** The epoch that the result is for. */
  readonly epoch: number;
  /** Aborted once the result is no longer wanted, since the loader closed or left the epoch. */
  readonly signal: AbortSignal;
}

export type Awaitable<T> = T | PromiseLike<T>;

/** Your own data, by index. Asynchronous calls overlap. */
export interface IndexedSource<S = Sample> {
  readonly length: number;
  get(index: number, context: Context): Awaitable<S>;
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
}

/** Your own data, a unit at a time. */
export interface ChunkedSource<S = Sample> {
  /** How many samples each unit gives. */
  readonly counts: Numbers;
  load(unit: number, context: Context): Awaitable<readonly S[]>;
  /** How many samples are mixed at a time. The default is four times the largest count. */
  readonly window?: number;
}
