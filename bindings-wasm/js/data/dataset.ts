// A dataset is a recipe, so that it outlives an instance that crashes.
import * as check from "../checks.js";
import { BatchlineError } from "../errors.js";
import type { NativeDataset, NativeTransform } from "../generated/native.js";
import { type Engine, currentEngine } from "../runtime/engine.js";
import { converting, entriesOf, readDraft, writeFields } from "../runtime/samples.js";
import type { Numbers, Tensor } from "../tensor.js";
import { Step } from "./steps.js";
import type { Awaitable, Context, Sample } from "./types.js";

/** @internal A stage on the caller's thread. `stream` is what its randomness depends on. */
export type Stage = (sample: unknown, context: Context, engine: Engine, stream: number[]) => unknown;

/** @internal The user's sources and stages, by the numbers that the core knows them by. */
export type Closures = ReadonlyMap<number, unknown>;

let lastClosure = 0;

/** @internal Gives `closure` a number, and a table that has it beside `others`. */
export function enrol(closure: unknown, others: Closures = new Map()): [number, Closures] {
  lastClosure += 1;
  return [lastClosure, new Map(others).set(lastClosure, closure)];
}

/** @internal Makes something once for each instance. */
export function perEngine<T>(build: (engine: Engine) => T): (engine: Engine) => T {
  const built = new WeakMap<Engine, T>();
  return (engine) => {
    if (!built.has(engine)) {
      built.set(
        engine,
        engine.call(() => build(engine)),
      );
    }
    return built.get(engine) as T;
  };
}

/** The samples of type `S`, with the fields `K` turned into tensors. */
export type Transformed<S, K> = { [F in keyof S]: F extends K ? Tensor : S[F] };

/** An immutable description of data, which any number of loaders can read. Each method gives a new dataset. */
export class Dataset<S = Sample> {
  /** @internal */
  readonly on: (engine: Engine) => NativeDataset;
  /** @internal */
  readonly closures: Closures;
  readonly #length: number | undefined;

  /** @internal Where the module is loaded it builds at once, so that a mistake is thrown by the call that made it. */
  constructor(build: (engine: Engine) => NativeDataset, closures: Closures = new Map(), length?: number) {
    this.on = perEngine(build);
    this.closures = closures;
    const engine = currentEngine();
    this.#length = engine ? engine.call(() => this.on(engine).length() ?? Infinity) : length;
  }

  /** The number of samples. Stateful data does not know it, and gives `Infinity`. */
  get length(): number {
    const engine = currentEngine();
    const length = this.#length ?? engine?.call(() => this.on(engine).length());
    if (length !== undefined) return length;
    throw new BatchlineError("STATE", "this length is not known before batchline has loaded: await fromSource() first");
  }

  /** Applies built-in steps in turn to one field, or to each of several. */
  transform<K extends keyof S & string>(fields: K | readonly K[], ...steps: Step[]): Dataset<Transformed<S, K>> {
    const names = [fields].flat().map((name) => check.text(name, "transform's field"));
    for (const step of steps as unknown[]) {
      if (!(step instanceof Step)) check.refuse("a step of transform", step, "a step such as normalize() or cast()");
    }
    const transform = perEngine(
      ({ native }) =>
        new native.NativeTransform(
          names,
          steps.map((step) => step.build(native)),
        ),
    );
    if (this.closures.size === 0) {
      return new Dataset((engine) => this.on(engine).transform(transform(engine)), this.closures, this.#length);
    }
    const engine = currentEngine();
    if (engine) transform(engine);
    return this.#then((sample, _context, engine, stream) =>
      converting(() => applyTransform(engine, transform(engine), names, sample, stream)),
    );
  }

  /** Passes each sample through your function, which may be asynchronous. It runs on the caller's thread. */
  map<T>(fn: (sample: S, context: Context) => Awaitable<T>): Dataset<T> {
    check.callable(fn, "map's function");
    return this.#then((sample, context) => fn(sample as S, context));
  }

  /** The samples at `indices`, in that order. */
  subset(indices: Numbers): Dataset<S> {
    const list = check.wholeNumbers(indices, "subset's indices");
    return new Dataset((engine) => this.on(engine).subset(list), this.closures, list.length);
  }

  /** Random parts that share no sample. The fractions add up to 1, and the seed is 0 by default. */
  split<const F extends readonly number[]>(fractions: F, options?: { seed?: number }): { [K in keyof F]: Dataset<S> } {
    const shares = check.anyNumbers(fractions, "split's fractions");
    if (shares.length === 0) check.refuse("split's fractions", fractions, "at least one fraction");
    const { seed = 0 } = check.options("split", options, { seed: check.whole }, "split's ");
    const part = (_: number, at: number): Dataset<S> =>
      new Dataset((engine) => this.on(engine).split(shares, seed, at), this.closures);
    return Array.from(shares, part) as { [K in keyof F]: Dataset<S> };
  }

  #then<T>(stage: Stage): Dataset<T> {
    const [number, closures] = enrol(stage, this.closures);
    return new Dataset((engine) => this.on(engine).map(number), closures, this.#length);
  }
}

/** Only the named fields cross into the core, so the others may be of any type. */
function applyTransform(
  engine: Engine,
  transform: NativeTransform,
  names: string[],
  sample: unknown,
  stream: number[],
): unknown {
  const entries = entriesOf(sample);
  const named = entries.filter(([name]) => names.includes(name));
  // With every field in view, the core's error can list them.
  writeFields(engine, named.length === names.length ? named : entries);
  engine.call(() => engine.draft.transform(transform, stream));
  return { ...(sample as object), ...(readDraft(engine) as object) };
}
