// A built-in step, as its name and its options. The core has the list of steps, and all their defaults and checks.
import * as check from "../checks.js";
import { BatchlineError } from "../errors.js";
import { PLAIN_FORM, type Plain, toPlain } from "../plain.js";
import { currentEngine } from "../runtime/instances.js";
import type { DType, Numbers } from "../tensor.js";

/** One side of a square, or [height, width]. */
export type Size = number | Numbers;

declare const RESULT_TYPE: unique symbol;

/** One change to a field, for `Dataset.transform`. It gives elements of the type `D`, or of the `"same"` as it gets. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- `transform` reads it from the type.
export class Step<D extends DType | "same" = DType | "same"> {
  declare readonly [RESULT_TYPE]: D;
  readonly name: string;
  readonly #options: Plain;

  /** @internal Where the module is loaded it checks at once, so that a mistake is thrown by the call that made it. */
  constructor(name: string, options: Plain) {
    this.name = name;
    this.#options = options;
    currentEngine()?.call((native) => native.checkStep(name, options));
  }

  /** @internal */
  get [PLAIN_FORM](): Plain {
    return { [this.name]: this.#options };
  }
}

/**
 * @internal The function that takes the `leading` options of a step in turn, and then an object of its others. One that ends in a
 * question mark may be left out.
 */
export function stepMaker(name: string, ...leading: string[]): (...given: unknown[]) => Step<never> {
  return (...given) => {
    const isGiven = (key: string, at: number): boolean =>
      !key.endsWith("?") || typeof given[at] === "number" || check.isList(given[at]);
    const required = leading.filter(isGiven).map((key) => key.replace("?", ""));
    const [last, ...more] = given.slice(required.length);
    // As a callback of `Array.prototype.map`, it is also given an index and a list.
    const isMapped = typeof last === "number" && Array.isArray(more[0]);
    if (!isMapped) check.nothingMore(name, more);
    const [, options] = check.ownOptions(name, isMapped ? undefined : last, {});
    for (const [at, key] of required.entries()) {
      if (key in options) throw new BatchlineError("INVALID_OPTION", `${name} takes its ${key} before its options`);
      options[key] = given[at];
    }
    return new Step(name, toPlain(options));
  };
}
