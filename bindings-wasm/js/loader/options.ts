// A loader's options. The core checks all but the few that only JavaScript has.
import * as check from "../checks.js";
import type { Awaitable, Labels, Mode } from "../contracts.js";
import { BatchlineError } from "../errors.js";
import type { StartOptions } from "../execute/start.js";
import { toPlain } from "../plain.js";
import type { Numbers } from "../tensor.js";
import type { BucketOptions, PadOptions } from "./options.generated.js";

/** How an epoch's indices are chosen. `count` is the draws in an epoch, by default one for each sample. */
export type Sampler =
  Numbers | { weights: Numbers; count?: number; replacement?: boolean } | { balance: Labels; count?: number };

/** The fields to pad: their names, or the options of each. */
export type Pad = string | readonly string[] | Record<string, PadOptions>;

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
  /** The samples in an epoch of a stream, over all ranks; the stream is then endless. It also cuts a stateful dataset's epoch. */
  epochSize?: number;
  /** Lets the ranks of a stream end apart, so that each sample comes once. */
  unevenRanks?: boolean;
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
  /** False leaves out an epoch's last few samples, where the default repeats its first few, to even out the ranks. */
  allowDuplicates?: boolean;
  /** Pads these fields, by default to the longest sample of their batch. */
  pad?: Pad;
  /** Makes each batch of samples whose lengths are alike. The data is then read as a stream. */
  bucket?: BucketOptions;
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
type Switches = "enforceOrdering" | "dropLast" | "shuffle" | "unevenRanks" | "allowDuplicates" | "borrow";

/** The options that a loader runs with. */
export type FullDataLoaderOptions = Readonly<
  Record<Resolved | "workers" | "maxJobs", number> &
    Record<Switches, boolean> &
    Pick<DataLoaderOptions, "timeout" | "epochSize" | "sampler" | "pad" | "bucket">
>;

const CHECKS = {
  signal: check.signal,
  borrow: check.flag,
  mode: check.oneOf(["threads", "workers", "inline"]),
  collate: check.callable,
};

/** @internal */
export type CheckedOptions = check.Checked<typeof CHECKS> & StartOptions;

/** @internal */
export function checkOptions(given: unknown): CheckedOptions {
  const [checked, others] = check.ownOptions("DataLoader", given, CHECKS);
  if (checked.borrow && checked.collate) {
    throw new BatchlineError("INVALID_OPTION", "borrow does not apply when collate makes the batches");
  }
  const plain = toPlain(others);
  return {
    ...checked,
    stack: !checked.collate,
    optionsIn: ({ native }) => native.NativeOptions.read(plain, Object.keys(CHECKS)),
  };
}
