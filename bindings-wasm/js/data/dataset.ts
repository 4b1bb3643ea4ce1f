// A dataset keeps the calls that made it, so that it can be built again after an instance has crashed.
import * as check from "../checks.js";
import type { Awaitable, Context, FieldSchema, Role, Sample, Stacked } from "../contracts.js";
import { BatchlineError } from "../errors.js";
import { type Pass, forEachSample, summarise } from "../execute/scan.js";
import type { NativeDataset, NativeSummary } from "../generated/native.js";
import { INSPECT, type Inspection, summary } from "../inspect.js";
import { PLAIN_FORM, type Plain, type PlainObject, toPlain } from "../plain.js";
import type { Engine } from "../runtime/engine.js";
import { currentEngine, loadEngine, perEngine } from "../runtime/instances.js";
import { copyOpaque } from "../runtime/samples.js";
import type { Numbers, Tensor } from "../tensor.js";
import { type Predicate, asStage, matches } from "./filter.js";
import type { CacheOptions, FilterOptions, PackOptions, SplitOptions } from "./options.generated.js";
import { NO_PARTS, type Parts, addClosure, vocabularyOf, withMethod } from "./parts.js";
import type { Step } from "./step.js";
import type { FilterValue, Moments, Packed, Renamed, Transformed } from "./types.js";

interface Internals {
  on: (engine: Engine) => NativeDataset;
  parts: Parts;
  /** It may be unknown for as long as the module has not loaded. */
  length: number | undefined;
  indices?: Float64Array;
}

/** A browser's console shows even private members, so these are kept apart. */
const internals = new WeakMap<object, Internals>();

/** An immutable description of data, which any number of loaders can read. Each method gives a new dataset. */
export class Dataset<S = Sample> {
  static {
    // A console shows this name, which a bundler would change.
    Object.defineProperty(this, "name", { value: "Dataset" });
  }

  /** @internal Where the module is loaded it builds at once, so that a mistake is thrown by the call that made it. */
  constructor(build: (engine: Engine) => NativeDataset, parts = NO_PARTS, length?: number) {
    const own: Internals = { on: perEngine(build), parts, length };
    internals.set(this, own);
    own.length = this.#measure() ?? length;
    if (!this.openEngine()) return;
    // As its own properties, these are what a browser's console shows.
    for (const name of ["length", "schema"] as const)
      Object.defineProperty(this, name, { value: this[name], enumerable: true });
  }

  get #own(): Internals {
    return internals.get(this) as Internals;
  }

  /** @internal */
  get on(): Internals["on"] {
    return this.#own.on;
  }

  /** @internal */
  get parts(): Parts {
    return this.#own.parts;
  }

  /** @internal Takes its classes, features and categories from the core, if that is loaded. */
  withCoreVocabulary(): this {
    const engine = this.openEngine();
    if (engine) this.#own.parts = { ...this.parts, vocabulary: engine.call(() => vocabularyOf(this.on(engine))) };
    return this;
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

  /** The number of samples. Stateful data and streams do not know it, and give `Infinity`. */
  get length(): number {
    const length = this.#own.length ?? this.#measure();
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

  /** Where it is a part of another dataset, as `split`, `subset` and `filter` give, its samples' indices in that one. */
  get indices(): Float64Array | undefined {
    return (this.#own.indices ??= this.#ask("indices", (native) => native.indices()));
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
  transform<K extends keyof S & string, Steps extends readonly Step[]>(
    fields: K | readonly K[],
    ...steps: Steps
  ): Dataset<Transformed<S, K, Steps>> {
    return this.apply("transform", { fields, steps }, this.#own.length);
  }

  /** Applies steps that take a whole batch, such as `mixUp`. It comes after all that is done to single samples. */
  transformBatch<K extends keyof S & string, Steps extends readonly Step[]>(
    fields: K | readonly K[],
    ...steps: Steps
  ): Dataset<Transformed<S, K, Steps>> {
    return this.apply("transformBatch", { fields, steps }, this.#own.length);
  }

  /** Keeps samples as they are at this point, for all loaders over it. No random step may come before. */
  cache(options?: CacheOptions): Dataset<S>;
  cache(options: unknown = {}, ...more: unknown[]): Dataset<S> {
    check.nothingMore("cache", more);
    if (this.parts.closures.size === 0) return this.apply("cache", options, this.#own.length);
    // What the user's code gives is kept as it is, so what follows must get a copy that it may change.
    const [number, parts] = addClosure((sample: unknown) => copyOpaque(sample), "cache", this.parts);
    const [plain, { pipeline }] = [toPlain(options), this.parts];
    return new Dataset(
      (engine) => this.on(engine).cacheThrough(plain, number),
      { ...parts, pipeline },
      this.#own.length,
    );
  }

  /** Says what some fields stand for, for the steps that follow. */
  withRoles(roles: Partial<Record<keyof S, Role>>): Dataset<S>;
  withRoles(roles: unknown, ...more: unknown[]): Dataset<S> {
    check.nothingMore("withRoles", more);
    return this.apply("withRoles", { roles }, this.#own.length);
  }

  /** Gives some fields new names. */
  rename<const Names extends { [F in keyof S]?: string }>(names: Names): Dataset<Renamed<S, Names>>;
  rename(names: unknown, ...more: unknown[]): Dataset<unknown> {
    check.nothingMore("rename", more);
    return this.apply("rename", { names }, this.#own.length);
  }

  /** Names the labels 0, 1, 2 and so on. */
  withClasses(classes: readonly string[]): Dataset<S>;
  withClasses(classes: readonly string[], ...more: unknown[]): Dataset<S> {
    check.nothingMore("withClasses", more);
    const named = this.apply("withClasses", { classes }, this.#own.length);
    named.#own.parts = {
      ...named.parts,
      vocabulary: { ...this.parts.vocabulary, classes: Object.freeze(Array.from(classes)) },
    };
    return named;
  }

  /** Passes each sample through your function, which may be asynchronous. It runs on the caller's thread. */
  map<T>(fn: (sample: S, context: Context) => Awaitable<T>): Dataset<T>;
  map<T>(fn: (sample: S, context: Context) => Awaitable<T>, ...more: unknown[]): Dataset<T> {
    check.nothingMore("map", more);
    check.callable(fn, "map's function");
    const [number, parts] = addClosure(fn, "map", this.parts);
    return new Dataset((engine) => this.on(engine).map(number), parts, this.#own.length);
  }

  /** Only the named fields. A built-in dataset then neither reads nor decodes the others. */
  select<K extends keyof S & string>(fields: K | readonly K[]): Dataset<Pick<S, K>>;
  select<K extends keyof S & string>(fields: K | readonly K[], ...more: unknown[]): Dataset<Pick<S, K>> {
    check.nothingMore("select", more);
    return this.apply("select", { fields }, this.#own.length);
  }

  /** One sample, as `map` would get it. Its random draws are those of a loader with this seed, by default 0, and no shuffle. */
  async get(index: number, options?: { seed?: number; epoch?: number; signal?: AbortSignal }): Promise<S> {
    check.whole(index, "the index");
    const { seed = 0, ...pass } = check.options("get", options, {
      seed: check.whole,
      epoch: check.whole,
      signal: check.signal,
    });
    const optionsOf: Pass["optionsOf"] = (engine) => engine.native.NativeOptions.ofOne(this.on(engine), index, seed);
    let sample: unknown;
    await forEachSample(this, { ...pass, optionsOf }, (samples) => ([sample] = samples));
    return sample as S;
  }

  /** One field for all samples. */
  async column<K extends keyof S & string>(name: K, options?: { signal?: AbortSignal }): Promise<Stacked<S>[K]> {
    const fields = await this.#summarise("column", name, options, ({ native }, only) =>
      native.NativeSummary.values(only, name),
    );
    return fields[name] as Stacked<S>[K];
  }

  /** A vector's moments for each place, an image's or a volume's for each channel, and else one pair. NaN is left out. */
  async moments(name: keyof S & string, options?: { signal?: AbortSignal }): Promise<Moments> {
    const fields = await this.#summarise("moments", name, options, ({ native }, only) =>
      native.NativeSummary.moments(only),
    );
    const { mean, std } = fields as Record<keyof Moments, Tensor<"float64">>;
    return { mean: mean.data, std: std.data };
  }

  async #summarise(
    method: string,
    field: keyof S & string,
    options: unknown,
    begin: (engine: Engine, only: NativeDataset) => NativeSummary,
  ): Promise<Record<string, unknown>> {
    const [only, { signal }] = [this.select([field]), check.options(method, options, { signal: check.signal })];
    const optionsOf: Pass["optionsOf"] = (engine) => engine.native.NativeOptions.ofScan(only.on(engine));
    return (await summarise(only, { optionsOf, signal }, (engine) => begin(engine, only.on(engine)))).fields;
  }

  /** The samples whose `field` meets `condition`, in their order. Of a built-in dataset, only that field is read.
   * A stream is tested as it is read. */
  async filter<K extends keyof S & string>(
    field: K,
    condition: FilterOptions | ((value: FilterValue<S[K]>) => unknown),
    options?: { signal?: AbortSignal },
  ): Promise<Dataset<S>> {
    const [only, { signal }] = [
      this.select([check.text(field, "filter's field") as K]),
      check.options("filter", options, { signal: check.signal }),
    ];
    const own = typeof condition === "function" ? (condition as Predicate) : toPlain(condition);
    const engine = await loadEngine();
    await this.open(engine, signal);
    if (engine.call(() => this.on(engine).isStream())) return this.#filterStream(field, own);
    const kept = this.subset(await matches(only, field, own, signal));
    // A pipeline has no form for a function, and so has the indices that it chose.
    if (typeof own !== "function")
      kept.#own.parts = withMethod(this.parts, "filter", { field, ...(own as PlainObject) });
    return kept;
  }

  #filterStream(field: keyof S & string, condition: Plain | Predicate): Dataset<S> {
    const [stage, plain] = typeof condition === "function" ? asStage(field, condition) : [undefined, condition];
    // What the user's own source gives may be kept as it is for a later function, so it must come out to be taken apart.
    const only = (this.parts.closures.size > 0 ? this.map((sample) => sample) : this).select([field]);
    const tested: Dataset<unknown> = stage ? only.map(stage) : only;
    const { pipeline } = stage
      ? { pipeline: "filter's function" }
      : withMethod(this.parts, "filter", { field, ...(plain as PlainObject) });
    return new Dataset(
      (engine) => this.on(engine).filterStream(tested.on(engine), field, plain),
      { ...tested.parts, pipeline },
      Infinity,
    );
  }

  /** A stream of rows of one length, which hold the tokens in `field` of each sample in turn. */
  pack(field: keyof S & string, options: Omit<PackOptions, "field">): Dataset<Packed> {
    const packed = this.apply<Packed>("pack", { ...check.ownOptions("pack", options, {})[1], field }, Infinity);
    packed.#own.parts = { ...packed.parts, vocabulary: NO_PARTS.vocabulary };
    return packed;
  }

  /** The samples at `indices`, in that order. */
  subset(indices: Numbers): Dataset<S>;
  subset(indices: Numbers, ...more: unknown[]): Dataset<S> {
    check.nothingMore("subset", more);
    return this.apply("subset", { indices }, check.isList(indices) ? indices.length : undefined);
  }

  /** Parts that share no sample. The fractions add up to 1. */
  split<const F extends readonly number[]>(fractions: F, options?: SplitOptions): { [K in keyof F]: Dataset<S> } {
    const given: unknown = fractions;
    const plain = toPlain({ ...check.ownOptions("split", options, {})[1], fractions }) as PlainObject;
    // With no fractions there is no part either, but the core must be asked for one in order to refuse.
    const length = Math.max(check.isList(given) ? given.length : 0, 1);
    const parts = Array.from({ length }, (_, part) => this.apply("split", { [PLAIN_FORM]: { ...plain, part } }));
    return parts as { [K in keyof F]: Dataset<S> };
  }

  /** @internal Calls one of the core's methods. `length` is the result's, for as long as the module has not loaded. */
  apply<T = S>(name: string, given: unknown, length?: number): Dataset<T> {
    const options = toPlain(given);
    return new Dataset((engine) => this.on(engine).apply(name, options), withMethod(this.parts, name, options), length);
  }

  /** @internal */
  [INSPECT](...inspection: Inspection): string {
    const fields = (Object.hasOwn(this, "schema") ? this.schema : null) ?? "known only as samples are made";
    return summary("Dataset", { length: this.#own.length, fields, classes: this.classes }, inspection);
  }

  #ask<T>(subject: string, question: (native: NativeDataset) => T): T {
    const engine = this.openEngine();
    if (engine) return engine.call(() => question(this.on(engine)));
    throw new BatchlineError("STATE", `${subject} are not known before batchline has loaded: make a loader first`);
  }
}
