// A dataset is a recipe, so that it outlives an instance that crashes.
import * as check from "../checks.js";
import { BatchlineError } from "../errors.js";
import type { Reading } from "../files/reading.js";
import type { NativeDataset } from "../generated/native.js";
import { survey } from "../loading/survey.js";
import type { Engine } from "../runtime/engine.js";
import { currentEngine, perEngine } from "../runtime/instances.js";
import { converting, entriesOf } from "../runtime/samples.js";
import { type PlainTransform, applyTransform, buildTransform } from "../runtime/transforms.js";
import type { Numbers, Tensor } from "../tensor.js";
import { Step } from "./steps.js";
import type { Awaitable, Context, Sample, Stacked } from "./types.js";

/** @internal A stage on the caller's thread. `stream` is what its randomness depends on. */
export interface Stage {
  (sample: unknown, context: Context, engine: Engine, stream: number[]): unknown;
  /** Set where it is only built-in steps, so that a helper can run it too. */
  plain?: PlainTransform;
}

/** @internal What a dataset has from those that it was made of. */
export interface Kin {
  /** The user's sources and stages, by the numbers that the core knows them by. */
  closures: ReadonlyMap<number, unknown>;
  /** The files, likewise. */
  readings: ReadonlyMap<number, Reading>;
  vocabulary: Pick<Dataset, "classes" | "categories" | "features">;
}

/** @internal */
export const NO_KIN: Kin = {
  closures: new Map(),
  readings: new Map(),
  vocabulary: { classes: Object.freeze([]), categories: Object.freeze({}), features: Object.freeze([]) },
};

let lastClosure = 0;

/** @internal Gives `closure` a number, and kin that has it too. */
export function enrol(closure: unknown, kin = NO_KIN): [number, Kin] {
  lastClosure += 1;
  return [lastClosure, { ...kin, closures: new Map(kin.closures).set(lastClosure, closure) }];
}

/** The samples of type `S`, with the fields `K` turned into tensors. */
export type Transformed<S, K> = { [F in keyof S]: F extends K ? Tensor : S[F] };

/** For each column or channel: its mean, and the deviation of its population. `normalize` takes them as they are. */
export interface Moments {
  mean: Float64Array;
  std: Float64Array;
}

/** An immutable description of data, which any number of loaders can read. Each method gives a new dataset. */
export class Dataset<S = Sample> {
  /** @internal */
  readonly on: (engine: Engine) => NativeDataset;
  /** @internal */
  readonly kin: Kin;
  readonly #length: number | undefined;

  /** @internal Where the module is loaded it builds at once, so that a mistake is thrown by the call that made it. */
  constructor(build: (engine: Engine) => NativeDataset, kin = NO_KIN, length?: number) {
    this.on = perEngine(build);
    this.kin = kin;
    this.#length = this.#measure() ?? length;
  }

  /** @internal The present instance, if this dataset can be built in it at once. */
  openEngine(): Engine | undefined {
    const engine = currentEngine();
    return engine && [...this.kin.readings.values()].every((reading) => reading.on(engine)) ? engine : undefined;
  }

  #measure(): number | undefined {
    const engine = this.openEngine();
    return engine?.call(() => this.on(engine).length() ?? Infinity);
  }

  /** @internal Makes `on` work for this instance. Only after a crash is there anything to do. */
  async open(engine: Engine, signal: AbortSignal | undefined): Promise<void> {
    for (const reading of this.kin.readings.values()) await reading.open(engine, { signal });
  }

  /** The number of samples. Stateful data does not know it, and gives `Infinity`. */
  get length(): number {
    const length = this.#length ?? this.#measure();
    if (length !== undefined) return length;
    throw new BatchlineError("STATE", "this length is not known before batchline has loaded: make a loader first");
  }

  /** The name of each label. It is empty where labels have none. */
  get classes(): readonly string[] {
    return this.kin.vocabulary.classes;
  }

  /** For each categorical column of a table, the name of each of its one-hot places. */
  get categories(): Readonly<Record<string, readonly string[]>> {
    return this.kin.vocabulary.categories;
  }

  /** The name of each place in a table's `x`. */
  get features(): readonly string[] {
    return this.kin.vocabulary.features;
  }

  /** An image's path within its folder, or the stem of an archive's sample. Other samples have no name. */
  name(index: number): string | undefined {
    check.whole(index, "the index");
    const engine = this.openEngine();
    if (engine) return engine.call(() => this.on(engine).name(index));
    throw new BatchlineError("STATE", "names are not known before batchline has loaded: make a loader first");
  }

  /** Applies built-in steps in turn to one field, or to each of several. */
  transform<K extends keyof S & string>(fields: K | readonly K[], ...steps: Step[]): Dataset<Transformed<S, K>> {
    const names = [fields].flat().map((name) => check.text(name, "transform's field"));
    for (const step of steps as unknown[]) {
      if (!(step instanceof Step)) check.refuse("a step of transform", step, "a step such as normalize() or cast()");
    }
    const plain = { names, steps: steps.map((step) => step.plain) };
    const transform = perEngine(({ native }) => buildTransform(native, plain));
    if (this.kin.closures.size === 0) {
      return new Dataset((engine) => this.on(engine).transform(transform(engine)), this.kin, this.#length);
    }
    const engine = currentEngine();
    if (engine) transform(engine);
    const stage: Stage = (sample, _context, engine, stream) =>
      converting(() => applyTransform(engine, transform(engine), names, sample, stream));
    return this.#then(Object.assign(stage, { plain }));
  }

  /** Passes each sample through your function, which may be asynchronous. It runs on the caller's thread. */
  map<T>(fn: (sample: S, context: Context) => Awaitable<T>): Dataset<T>;
  map<T>(fn: (sample: S, context: Context) => Awaitable<T>, ...more: unknown[]): Dataset<T> {
    check.nothingMore("map", more);
    check.callable(fn, "map's function");
    return this.#then((sample, context) => fn(sample as S, context));
  }

  /** Only the named fields. A built-in dataset then neither reads nor decodes the others. */
  select<K extends keyof S & string>(fields: K | readonly K[]): Dataset<Pick<S, K>>;
  select<K extends keyof S & string>(fields: K | readonly K[], ...more: unknown[]): Dataset<Pick<S, K>> {
    check.nothingMore("select", more);
    const names = [fields].flat().map((name) => check.text(name, "a field's name"));
    if (this.kin.closures.size === 0)
      return new Dataset((engine) => this.on(engine).select(names), this.kin, this.#length);
    return this.#then((sample) => converting(() => pick(sample, names)));
  }

  /** One field for all samples. */
  async column<K extends keyof S & string>(name: K, options?: { signal?: AbortSignal }): Promise<Stacked<S>[K]> {
    const [only, { signal }] = [this.select([name]), check.options("column", options, { signal: check.signal })];
    const fields = await survey(only, signal, (engine) => engine.native.NativeSummary.values(only.on(engine), name));
    return fields[name] as Stacked<S>[K];
  }

  /** A vector's moments for each place, an image's or a volume's for each channel, and else one pair. NaN is left out. */
  async moments(name: keyof S & string, options?: { signal?: AbortSignal }): Promise<Moments> {
    const { signal } = check.options("moments", options, { signal: check.signal });
    const fields = await survey(this.select([name]), signal, ({ native }) => native.NativeSummary.moments());
    const { mean, std } = fields as Record<keyof Moments, Tensor<"float64">>;
    return { mean: mean.data, std: std.data };
  }

  /** The samples at `indices`, in that order. */
  subset(indices: Numbers): Dataset<S>;
  subset(indices: Numbers, ...more: unknown[]): Dataset<S> {
    check.nothingMore("subset", more);
    const list = check.wholeNumbers(indices, "subset's indices");
    return new Dataset((engine) => this.on(engine).subset(list), this.kin, list.length);
  }

  /** Random parts that share no sample. The fractions add up to 1, and the seed is 0 by default. */
  split<const F extends readonly number[]>(fractions: F, options?: { seed?: number }): { [K in keyof F]: Dataset<S> } {
    const shares = check.anyNumbers(fractions, "split's fractions");
    if (shares.length === 0) check.refuse("split's fractions", fractions, "at least one fraction");
    const { seed = 0 } = check.options("split", options, { seed: check.whole }, "split's ");
    const part = (_: number, at: number): Dataset<S> =>
      new Dataset((engine) => this.on(engine).split(shares, seed, at), this.kin);
    return Array.from(shares, part) as { [K in keyof F]: Dataset<S> };
  }

  #then<T>(stage: Stage): Dataset<T> {
    const [number, kin] = enrol(stage, this.kin);
    return new Dataset((engine) => this.on(engine).map(number), kin, this.#length);
  }
}

function pick(sample: unknown, names: string[]): unknown {
  const fields = new Map(entriesOf(sample));
  const missing = names.find((name) => !fields.has(name));
  if (missing === undefined) return Object.fromEntries(names.map((name) => [name, fields.get(name)]));
  const known = JSON.stringify([...fields.keys()]);
  throw new BatchlineError("INVALID_OPTION", `there is no field "${missing}": the fields are ${known}`);
}
