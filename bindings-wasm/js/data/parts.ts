// What JavaScript keeps of a dataset beside the core. Datasets that are made from it take that over.
import type { Loadable } from "../execute/branches.js";
import type { NativeDataset } from "../generated/native.js";
import type { Plain } from "../plain.js";

/** A pipeline as the core reads it; or, where a dataset has none, the words for what stands in the way. */
export type Pipeline = { source: Plain; then: Plain[] } | string;

export interface Vocabulary {
  classes: readonly string[];
  categories: Readonly<Record<string, readonly string[]>>;
  features: readonly string[];
}

export type Parts = Loadable["parts"] & { vocabulary: Vocabulary; pipeline: Pipeline };

export const NO_PARTS: Parts = {
  closures: new Map(),
  readings: new Map(),
  vocabulary: { classes: Object.freeze([]), categories: Object.freeze({}), features: Object.freeze([]) },
  pipeline: "fromArrays, whose arrays are in no file",
};

let lastClosure = 0;

/** Gives the user's `closure` a number, and adds it to `parts`. `caller` is the function that it was given to. */
export function addClosure(closure: unknown, caller: string, parts = NO_PARTS): [number, Parts] {
  lastClosure += 1;
  const closures = new Map(parts.closures).set(lastClosure, closure);
  return [lastClosure, { ...parts, closures, pipeline: `${caller}, which runs your own code` }];
}

/** `parts`, with one more method in their pipeline. */
export function withMethod(parts: Parts, name: string, options: Plain): Parts {
  const { pipeline } = parts;
  return typeof pipeline === "string"
    ? parts
    : { ...parts, pipeline: { ...pipeline, then: [...pipeline.then, { [name]: options }] } };
}

export function vocabularyOf(dataset: NativeDataset): Vocabulary {
  const [classes, features, categories] = dataset.vocabulary() as [string[], string[], [string, string[]][]];
  return {
    classes: Object.freeze(classes),
    features: Object.freeze(features),
    categories: Object.freeze(Object.fromEntries(categories.map(([column, names]) => [column, Object.freeze(names)]))),
  };
}
