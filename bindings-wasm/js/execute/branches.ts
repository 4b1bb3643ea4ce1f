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

/** A source or a stage of the user's. */
export interface UserCode {
  /** The source's object, or the stage's function. */
  code: unknown;
  isSource: boolean;
  /** It seeds the call's randomness. */
  stageIndex: number;
  /** Whether the sample's index for this code is the one in the branch's source. Otherwise the core is asked for it. */
  takesSourceIndex: boolean;
  /** A cache follows it, so it must draw no random number. */
  isCached: boolean;
  /** Set where it is a module, and the loader has isolated workers. */
  moduleWorkers?: IsolatedWorkers;
}

/** What the core runs itself: built-in stages, a cache, or anything else. */
type BuiltIn = "steps" | "cache" | "other";

/** One source, and what follows it. The source of a zip's member is among the followers. */
export interface Branch {
  /** Set where the source is the user's. */
  source: UserCode | undefined;
  followers: (UserCode | BuiltIn)[];
  /** What the core needs of a sample before each follower, and after the last. */
  needs: Needs[];
  /** It gives what a stream filters, packs or buckets by. The same records may go through another branch for their batch. */
  isPreview: boolean;
}

type DescribedCode = [closure: number, isSource: boolean, stageIndex: number, takesSourceIndex: boolean];

interface Described {
  source: number | undefined;
  followers: (DescribedCode | BuiltIn)[];
  needs: Needs[];
  isPreview: boolean;
}

/** `described` is what a loader over `dataset` says of its branches. */
export function branchesOf(dataset: Loadable, described: unknown): Branch[] {
  const codeOf = ([closure, isSource, stageIndex, takesSourceIndex]: DescribedCode, isCached: boolean): UserCode => ({
    code: dataset.parts.closures.get(closure),
    isSource,
    stageIndex,
    takesSourceIndex,
    isCached,
  });
  return (described as Described[]).map(({ source, followers, needs, isPreview }) => ({
    source: source === undefined ? undefined : codeOf([source, true, 0, true], followers.includes("cache")),
    followers: followers.map((own, at) =>
      typeof own === "string" ? own : codeOf(own, followers.includes("cache", at)),
    ),
    needs,
    isPreview,
  }));
}

/** The follower `at` if it is the user's, or with -1 the source. */
export function codeAt({ source, followers }: Branch, at: number): UserCode | undefined {
  const own = at < 0 ? source : followers[at];
  return typeof own === "string" ? undefined : own;
}
