// How the type of a dataset's samples follows its methods.
import type { DType, DTypeOf, Tensor } from "../tensor.js";
import type { Step } from "./step.js";

/** What a field of the type `D` has after `Steps`. Of a list whose length is not known, any step may be the last. */
type After<D extends DType, Steps extends readonly Step[]> = Steps extends readonly []
  ? D
  : Steps extends readonly [...infer Earlier extends readonly Step[], Step<infer Last>]
    ? Exclude<Last, "same"> | ("same" extends Last ? After<D, Earlier> : never)
    : D | Given<Steps[number]>;

type Given<S> = S extends Step<infer D> ? Exclude<D, "same"> : never;

/**
 * The samples of type `S`, once the fields `K` have passed through `Steps`. Beside other fields, a mask keeps its type and
 * boxes become `float32`, and only `image` shows by its name that it is neither.
 */
export type Transformed<S, K, Steps extends readonly Step[] = Step[]> = {
  [F in keyof S]: F extends K
    ? Tensor<
        F extends "image"
          ? After<DTypeOf<S[F]>, Steps>
          : [K] extends [F]
            ? After<DTypeOf<S[F]>, Steps>
            : DTypeOf<S[F]> | Given<Steps[number]> | "float32"
      >
    : S[F];
};

/** The samples of type `S`, with the new `Names` for some fields. */
export type Renamed<S, Names> = {
  [F in keyof S as F extends keyof Names ? Names[F] & string : F]: S[F];
};

/** The samples that have the fields of each of the `Samples`. */
export type Zipped<Samples extends readonly unknown[]> = Samples extends readonly [infer First, ...infer Rest]
  ? First & Zipped<Rest>
  : Samples extends readonly []
    ? unknown
    : Samples[number];

/**
 * What a filter's function gets for a field of the type `V`. A tensor with no axes comes as a plain number. One that has
 * axes also has the `length` of its first.
 */
export type FilterValue<V> = V extends Tensor ? number & V & { length: number } : V;

/** For each column or channel: its mean, and the deviation of its population. `normalize` takes them as they are. */
export interface Moments {
  mean: Float64Array;
  std: Float64Array;
}

/** A row that `pack` gives. */
export type Packed = Record<"x" | "y" | "segments" | "positions", Tensor<"int32">>;
