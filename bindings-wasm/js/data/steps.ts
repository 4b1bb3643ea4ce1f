// The built-in steps, as descriptions that any instance can build.
import * as check from "../checks.js";
import type { PlainStep } from "../runtime/transforms.js";
import { type DType, DTYPES, type Numbers } from "../tensor.js";

/** One change to a field, for `Dataset.transform`. */
export class Step {
  /** @internal */
  readonly plain: PlainStep;
  readonly name: string;

  /** @internal */
  constructor(plain: PlainStep) {
    this.plain = plain;
    this.name = plain[0];
  }
}

/** Each is one number, or one for each channel. Channels lie along the last axis, or the first if only that fits. */
export interface NormalizeOptions {
  /** The default is 1. */
  scale?: number | Numbers;
  /** The default is 0. */
  mean?: number | Numbers;
  /** The default is 1. */
  std?: number | Numbers;
  /** The result for NaN. By default it stays NaN. */
  fill?: number | Numbers;
}

const perChannel: check.Check<Float64Array> = (value, name) => {
  if (typeof value === "number") return Float64Array.of(value);
  return check.isList(value) && value.length > 0
    ? check.anyNumbers(value, name)
    : check.refuse(name, value, "a number, or one for each channel");
};

/** (x × scale − mean) / std, as `float32`. */
export function normalize(options: NormalizeOptions): Step {
  const checks = { scale: perChannel, mean: perChannel, std: perChannel, fill: perChannel };
  const { scale = [], mean = [], std = [], fill = [] } = check.options("normalize", options, checks, "normalize's ");
  return new Step(["normalize", scale, mean, std, fill]);
}

/** Converts to `dtype`. Into an integer it drops the fraction and stops at the type's limits, and NaN gives 0. */
export function cast(dtype: DType): Step;
export function cast(dtype: DType, ...more: unknown[]): Step {
  check.nothingMore("cast", more);
  const number = DTYPES.indexOf(check.oneOf(DTYPES)(dtype, "cast's dtype"));
  return new Step(["cast", number]);
}

/** Gives each sample another shape. One axis may be −1, for whatever is left. */
export function reshape(shape: Numbers): Step;
export function reshape(shape: Numbers, ...more: unknown[]): Step {
  check.nothingMore("reshape", more);
  const axes = check.numbers("a whole number, or -1", Number.isSafeInteger)(shape, "reshape's shape");
  return new Step(["reshape", axes]);
}

/** Turns each label into `float32` zeros with a one in its place. It takes the number of classes, or their names. */
export function oneHot(classes: number | readonly string[]): Step;
export function oneHot(classes: number | readonly string[], ...more: unknown[]): Step {
  check.nothingMore("oneHot", more);
  const count = Array.isArray(classes) ? classes.length : check.whole(classes, "oneHot's classes");
  return new Step(["oneHot", count]);
}

/** Subtracts each sample's own mean and divides by its deviation, as `float32`. */
export function zScore(): Step;
export function zScore(...more: unknown[]): Step {
  check.nothingMore("zScore", more);
  return new Step(["zScore"]);
}

/** Clips each sample to its own `percentiles` (by default 0 and 100), and maps those onto `range` (0 to 1). */
export function rescale(options?: { percentiles?: Numbers; range?: Numbers }): Step {
  const pair = check.some([2], check.anyNumbers, "two numbers");
  const { percentiles = [0, 100], range = [0, 1] } = check.options("rescale", options, {
    percentiles: pair,
    range: pair,
  });
  return new Step(["rescale", percentiles, range]);
}
