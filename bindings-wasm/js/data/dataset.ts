// A dataset keeps the calls that made it, so that it can be built again after an instance has crashed.
import * as check from "../checks.js";
import type { Awaitable, Context, FieldSchema, Role, Sample, Stacked } from "../contracts.js";
import { BatchlineError } from "../errors.js";
import type { Loadable } from "../execute/branches.js";
import { scan } from "../execute/scan.js";
import type { NativeDataset } from "../generated/native.js";
import { type Plain, toPlain } from "../plain.js";
import type { Engine } from "../runtime/engine.js";
import { currentEngine, perEngine } from "../runtime/instances.js";
import type { Numbers, Tensor } from "../tensor.js";
import type { Step } from "./step.js";

/** @internal A pipeline as the core reads it; or, where a dataset has none, the words for what stands in the way. */
export type Pipeline = { source: Plain; then: Plain[] } | string;

/** @internal What JavaScript keeps of a dataset beside the core. Datasets that are made from it take it over. */
export type Parts = Loadable["parts"] & {
  vocabulary: Pick<Dataset, "classes" | "categories" | "features">;
  pipeline: Pipeline;
};

/** @internal */
export const NO_PARTS: Parts = {
  closures: new Map(),
  readings: new Map(),
  vocabulary: { classes: Object.freeze([]), categories: Object.freeze({}), features: Object.freeze([]) },
  pipeline: "fromArrays, whose arrays are in no file",
};

let lastClosure = 0;

/** @internal Gives the user's `closure` a number, and adds it to `parts`. `caller` is the function that it was given to. */
export function addClosure(closure: unknown, caller: string, parts = NO_PARTS): [number, Parts] {
  lastClosure += 1;
  const closures = new Map(parts.closures).set(lastClosure, closure);
  return [lastClosure, { ...parts, closures, pipeline: `${caller}, which runs your own code` }];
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
  readonly parts: Parts;
  readonly #length: number | undefined;

  /** @internal Where the module is loaded it builds at once, so that a mistake is thrown by the call that made it. */
  constructor(build: (engine: Engine) => NativeDataset, parts = NO_PARTS, length?: number) {
    this.on = perEngine(build);
    this.parts = parts;
    this.#length = this.#measure() ?? length;
  }

  /** @internal The present instance, if this dataset can be built in it at once. */
  openEngine(): Engine | undefined {
    const engine = currentEngine();
    return engine && [...this.parts.readings.values()].every((reading) => reading.on(engine)) ? engine : undefined;
  }

  #measure(): number | undefined {
    const engine = this.openEngine();
    return engine?.call(() => this.on(engine).length() ?? Infinity);
  }

  /** @internal */
  async open(engine: Engine, signal: AbortSignal | undefined): Promise<void> {
    for (const reading of this.parts.readings.values()) await reading.open(engine, { signal });
  }

  /** The number of samples. Stateful data does not know it, and gives `Infinity`. */
  get length(): number {
    const length = this.#length ?? this.#measure();
    if (length !== undefined) return length;
    throw new BatchlineError("STATE", "this length is not known before batchline has loaded: make a loader first");
  }

  /** The name of each label. It is empty where labels have none. */
  get classes(): readonly string[] {
    return this.parts.vocabulary.classes;
  }

  /** For each categorical column of a table, the name of each of its one-hot places. */
  get categories(): Readonly<Record<string, readonly string[]>> {
    return this.parts.vocabulary.categories;
  }

  /** The name of each place in a table's `x`. */
  get features(): readonly string[] {
    return this.parts.vocabulary.features;
  }

  /** An image's path within its folder, or the stem of an archive's sample. Other samples have no name. */
  name(index: number): string | undefined {
    check.whole(index, "the index");
    return this.#ask("names", (native) => native.name(index));
  }

  /** The fields of one sample. It is `null` after your own code, and where the parts of a `concat` differ. */
  get schema(): Record<keyof S, FieldSchema> | null {
    if (this.parts.closures.size > 0) return null;
    type Field = [string, FieldSchema["dtype"], FieldSchema["shape"], Role];
    const fields = this.#ask("fields", (native) => native.schema() as Field[] | null);
    const entries = fields?.map(([name, dtype, shape, role]) => [name, { dtype, shape, role }]);
    return entries ? (Object.fromEntries(entries) as Record<keyof S, FieldSchema>) : null;
  }

  /** JSON text for `fromPipeline`, on any host. The dataset must be built-in readers over paths or URLs, and built-in steps. */
  toPipeline(): string {
    const [{ pipeline }, engine] = [this.parts, currentEngine() as Engine];
    if (typeof pipeline !== "string") return engine.call((native) => native.writePipeline(pipeline));
    throw new BatchlineError("INVALID_OPTION", `a pipeline cannot hold ${pipeline}`);
  }

  /** Applies built-in steps in turn to one field, or to each of several. */
  transform<K extends keyof S & string>(fields: K | readonly K[], ...steps: Step[]): Dataset<Transformed<S, K>> {
    return this.apply("transform", { fields, steps }, this.#length);
  }

  /** Says what some fields stand for, for the steps that follow. */
  withRoles(roles: Partial<Record<keyof S, Role>>): Dataset<S>;
  withRoles(roles: unknown, ...more: unknown[]): Dataset<S> {
    check.nothingMore("withRoles", more);
    return this.apply("withRoles", { roles }, this.#length);
  }

  /** Passes each sample through your function, which may be asynchronous. It runs on the caller's thread. */
  map<T>(fn: (sample: S, context: Context) => Awaitable<T>): Dataset<T>;
  map<T>(fn: (sample: S, context: Context) => Awaitable<T>, ...more: unknown[]): Dataset<T> {
    check.nothingMore("map", more);
    check.callable(fn, "map's function");
    const [number, parts] = addClosure(fn, "map", this.parts);
    return new Dataset((engine) => this.on(engine).map(number), parts, this.#length);
  }

  /** Only the named fields. A built-in dataset then neither reads nor decodes the others. */
  select<K extends keyof S & string>(fields: K | readonly K[]): Dataset<Pick<S, K>>;
  select<K extends keyof S & string>(fields: K | readonly K[], ...more: unknown[]): Dataset<Pick<S, K>> {
    check.nothingMore("select", more);
    return this.apply("select", { fields }, this.#length);
  }

  /** One field for all samples. */
  async column<K extends keyof S & string>(name: K, options?: { signal?: AbortSignal }): Promise<Stacked<S>[K]> {
    const [only, { signal }] = [this.select([name]), check.options("column", options, { signal: check.signal })];
    const fields = await scan(only, signal, (engine) => engine.native.NativeSummary.values(only.on(engine), name));
    return fields[name] as Stacked<S>[K];
  }

  /** A vector's moments for each place, an image's or a volume's for each channel, and else one pair. NaN is left out. */
  async moments(name: keyof S & string, options?: { signal?: AbortSignal }): Promise<Moments> {
    const [only, { signal }] = [this.select([name]), check.options("moments", options, { signal: check.signal })];
    const fields = await scan(only, signal, (engine) => engine.native.NativeSummary.moments(only.on(engine)));
    const { mean, std } = fields as Record<keyof Moments, Tensor<"float64">>;
    return { mean: mean.data, std: std.data };
  }

  /** The samples at `indices`, in that order. */
  subset(indices: Numbers): Dataset<S>;
  subset(indices: Numbers, ...more: unknown[]): Dataset<S> {
    check.nothingMore("subset", more);
    return this.apply("subset", { indices }, check.isList(indices) ? indices.length : undefined);
  }

  /** Random parts that share no sample. The fractions add up to 1, and the seed is 0 by default. */
  split<const F extends readonly number[]>(fractions: F, options?: { seed?: number }): { [K in keyof F]: Dataset<S> } {
    const [given, [, others]]: [unknown, [object, object]] = [fractions, check.ownOptions("split", options, {})];
    // With no fractions there is no part either, but the core must be asked for one in order to refuse.
    const length = Math.max(check.isList(given) ? given.length : 0, 1);
    const parts = Array.from({ length }, (_, part) => this.apply("split", { ...others, fractions, part }));
    return parts as { [K in keyof F]: Dataset<S> };
  }

  /** @internal Calls one of the core's methods. `length` is the result's, for as long as the module has not loaded. */
  apply<T = S>(name: string, given: unknown, length?: number): Dataset<T> {
    const [options, { pipeline: before }] = [toPlain(given), this.parts];
    const pipeline = typeof before === "string" ? before : { ...before, then: [...before.then, { [name]: options }] };
    return new Dataset((engine) => this.on(engine).apply(name, options), { ...this.parts, pipeline }, length);
  }

  #ask<T>(subject: string, question: (native: NativeDataset) => T): T {
    const engine = this.openEngine();
    if (engine) return engine.call(() => question(this.on(engine)));
    throw new BatchlineError("STATE", `${subject} are not known before batchline has loaded: make a loader first`);
  }
}
