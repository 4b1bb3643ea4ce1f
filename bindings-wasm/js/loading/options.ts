// A loader's options, and the checks on their types.
import * as check from "../checks.js";
import type { Awaitable } from "../data/types.js";
import { BatchlineError } from "../errors.js";
import type { Numbers, Tensor } from "../tensor.js";

/** Where loading runs: on workers over shared memory, on workers with memory of their own, or on the caller's thread. */
export type Mode = "threads" | "workers" | "inline";

/** How an epoch's indices are chosen. `count` is the draws in an epoch, by default one for each sample. */
export type Sampler =
  | Numbers
  | { weights: Numbers; count?: number; replacement?: boolean }
  | { balance: Numbers | readonly string[] | Tensor; count?: number };

/** The fields to pad: their names, or for each its padding `value` (by default 0) and the name of a `mask` to add. */
export type Pad = string | readonly string[] | Record<string, { value?: number; mask?: string }>;

export interface DataLoaderOptions {
  /** Samples in a batch, on each rank. The default is 1. */
  batchSize?: number;
  /** Threads that load. The default, `"auto"`, follows the cores; 0 loads on the caller's thread. */
  workers?: number | "auto";
  /** The most batches requested ahead. The default is twice the workers; `"auto"` grows it while you wait. */
  maxJobs?: number | "auto";
  /** The longest wait for one batch, in milliseconds. Expiry is an error that loses nothing. */
  timeout?: number;
  /** False delivers batches as they finish, within their epoch. */
  enforceOrdering?: boolean;
  /** Omits a short last batch. */
  dropLast?: boolean;
  /** Finished batches that may wait on top of `maxJobs`. */
  bufferSize?: number;
  /** Cuts a stateful dataset's epoch after this many samples. */
  epochSize?: number;
  /** Delivers each batch this many times, each its own copy. */
  repeats?: number;
  /** A new order in each epoch. */
  shuffle?: boolean;
  /** Chooses the indices, in place of `shuffle`. */
  sampler?: Sampler;
  /** Decides everything that is random. By default one is drawn. */
  seed?: number;
  /** This process's place among `worldSize`. */
  rank?: number;
  /** The processes that share each epoch. */
  worldSize?: number;
  /** Pads these fields to the longest sample of their batch. */
  pad?: Pad;
  /** The bytes that may be prefetched. The default is 1 GiB. */
  memoryLimit?: number;
  /** Bad samples that a rank may leave out of an epoch before one is an error. */
  maxSkipped?: number;
  /** Closes the loader, whose calls then reject with the signal's reason. */
  signal?: AbortSignal;
  /** Makes no copy of a batch. Its arrays then last only until the next batch is asked for. */
  borrow?: boolean;
  /** Insists on one mode. By default the package chooses. */
  mode?: Mode;
}

export interface CollateOptions<S, F> extends DataLoaderOptions {
  /** Makes a batch's fields from its samples, in place of stacking them. */
  collate: (samples: S[]) => Awaitable<F>;
}

type Resolved = "batchSize" | "bufferSize" | "repeats" | "seed" | "rank" | "worldSize" | "memoryLimit" | "maxSkipped";
type Switches = "enforceOrdering" | "dropLast" | "shuffle" | "borrow";

/** The options that a loader runs with. */
export type FullDataLoaderOptions = Readonly<
  Record<Resolved | "workers" | "maxJobs", number> &
    Record<Switches, boolean> &
    Pick<DataLoaderOptions, "timeout" | "epochSize" | "sampler" | "pad">
>;

const count: check.Check<number | "auto"> = (value, name) =>
  value === "auto" || check.isWhole(value) ? value : check.refuse(name, value, 'a whole number, or "auto"');

const labels: check.Check<Float64Array> = (value, name) => {
  const list = check.isRecord(value) ? value.data : value;
  if (!Array.isArray(list) || !list.every((label) => typeof label === "string")) {
    return check.numbers("a whole number, or a string like the others", Number.isSafeInteger)(list, name);
  }
  const classes = new Map(Array.from(new Set(list), (label, at) => [label, at]));
  return Float64Array.from(list, (label) => classes.get(label) as number);
};

const sampler: check.Check<object> = (value, name) => {
  if (check.isList(value)) return { indices: check.wholeNumbers(value, name) };
  if (!check.isRecord(value) || (value.weights ?? value.balance) === undefined) {
    check.refuse(name, value, "a list of indices, { weights, count, replacement } or { balance, count }");
  }
  const own: Record<string, check.Check<unknown>> = value.weights === undefined
    ? { balance: labels }
    : { weights: check.anyNumbers, replacement: check.flag };
  return check.options("this sampler", value, { ...own, count: check.whole }, "the sampler's ");
};

const pad: check.Check<object[]> = (value, name) => {
  if (typeof value === "string" || Array.isArray(value)) {
    return [value as unknown].flat().map((field) => ({ field: check.text(field, `a field of ${name}`) }));
  }
  if (!check.isRecord(value)) check.refuse(name, value, "a list of fields, or { field: { value, mask } }");
  return Object.entries(value).map(([field, settings]) => ({
    field,
    ...check.options(`${name}.${field}`, settings, { value: check.number, mask: check.text }, `${name}.${field}.`),
  }));
};

const CHECKS = {
  batchSize: check.whole,
  workers: count,
  maxJobs: count,
  timeout: check.milliseconds,
  enforceOrdering: check.flag,
  dropLast: check.flag,
  bufferSize: check.whole,
  epochSize: check.whole,
  repeats: check.whole,
  shuffle: check.flag,
  sampler,
  seed: check.whole,
  rank: check.whole,
  worldSize: check.whole,
  pad,
  memoryLimit: check.whole,
  maxSkipped: check.whole,
  signal: check.signal,
  borrow: check.flag,
  mode: check.oneOf(["threads", "workers", "inline"]),
  collate: check.callable,
};

/** @internal */
export type CheckedOptions = check.Checked<typeof CHECKS>;

/** @internal */
export function checkOptions(given: unknown): CheckedOptions {
  const checked = check.options("DataLoader", given, CHECKS);
  const { borrow, collate, mode, workers = "auto" } = checked;
  if (borrow && collate) {
    throw new BatchlineError("INVALID_OPTION", "borrow does not apply when collate makes the batches");
  }
  if (mode === "inline" && workers !== "auto" && workers > 0) {
    throw new BatchlineError(
      "INVALID_OPTION",
      `mode is "inline", which has no workers, but workers is ${String(workers)}`,
    );
  }
  return { ...checked, workers };
}
