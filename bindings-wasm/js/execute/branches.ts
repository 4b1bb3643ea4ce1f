// A dataset as a loader sees it: the core's description, and the user's code and files that this refers to by number.
import type { Context } from "../contracts.js";
import type { Reading } from "../files/reading.js";
import type { NativeDataset } from "../generated/native.js";
import type { Engine } from "../runtime/engine.js";
import type { IsolatedWorkers } from "../runtime/isolated.js";
import type { Needs } from "../runtime/samples.js";

/** A function of the user's that changes each sample. */
export type Stage = (sample: unknown, context: Context) => unknown;

export interface Loadable {
  /** The dataset in an instance. After a crash it is built again in the next one. */
  readonly on: (engine: Engine) => NativeDataset;
  readonly parts: {
    /** The user's sources and stages. */
    readonly closures: ReadonlyMap<number, unknown>;
    readonly readings: ReadonlyMap<number, Reading>;
  };
  /** Makes `on` work for this instance. Only after a crash is there anything to do. */
  open(engine: Engine, signal: AbortSignal | undefined): Promise<void>;
}

/** One source, and what follows it. */
export interface Branch {
  /** Set where the source is the user's. */
  source: unknown;
  /** The user's stages, each with the index that seeds its randomness. A run of built-in stages is `undefined`. */
  followers: ({ stage: Stage; index: number } | undefined)[];
  /** What the core needs of a sample before each follower, and after the last. */
  needs: Needs[];
  /** Set where the source is a module, and the loader has isolated workers. */
  moduleWorkers?: IsolatedWorkers;
}

interface Described {
  source: number | undefined;
  followers: ([stageIndex: number, closure: number] | undefined)[];
  needs: Needs[];
}

/** `stack` is false where the samples are delivered one by one. */
export function branchesOf(engine: Engine, dataset: Loadable, stack: boolean): Branch[] {
  const { closures } = dataset.parts;
  const described = engine.call(() => dataset.on(engine).branches(stack) as Described[]);
  return described.map(({ source, followers, needs }) => ({
    source: closures.get(source ?? 0),
    followers: followers.map((own) => own && { index: own[0], stage: closures.get(own[1]) as Stage }),
    needs,
  }));
}
