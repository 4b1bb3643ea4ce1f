// Datasets made of the user's own objects.
import * as check from "../checks.js";
import type { ChunkedSource, IndexedSource, StatefulSource } from "../contracts.js";
import { BatchlineError } from "../errors.js";
import type { NativeDataset } from "../generated/native.js";
import type { Engine } from "../runtime/engine.js";
import { loadEngine } from "../runtime/instances.js";
import { Dataset } from "./dataset.js";
import { addClosure } from "./parts.js";

/** Anything that a loader can read. */
export type DatasetLike<S> = Dataset<S> | IndexedSource<S> | StatefulSource<S>;

/** @internal `dataset`, with the classes of its `source` if that has any. */
export function named<S>(dataset: Dataset<S>, source: { classes?: unknown }): Dataset<S> {
  const classes = check.classesOf(source);
  return classes ? dataset.withClasses(classes) : dataset;
}

/** @internal */
export function toDataset<S>(given: DatasetLike<S>, name = "the dataset"): Dataset<S> {
  if (given instanceof Dataset) return given;
  const source = Object(given) as Record<string, unknown>;
  const [number, parts] = addClosure(source, "a source with get or getBatch");
  if (source.getBatch !== undefined) {
    for (const hook of ["getBatch", "reset", "save", "load"]) {
      if (source[hook] !== undefined) check.callable(source[hook], `${name}'s ${hook}`);
    }
    const resumable = source.save !== undefined;
    if (resumable !== (source.load !== undefined)) {
      throw new BatchlineError("INVALID_OPTION", "a stateful dataset takes both save and load, or neither");
    }
    return named(
      new Dataset(({ native }) => native.NativeDataset.stateful(number, resumable), parts, Infinity),
      source,
    );
  }
  if (typeof source.get !== "function") {
    check.refuse(name, given, "a dataset, an object with length and get, or one with getBatch");
  }
  const length = check.whole(source.length, `${name}'s length`);
  return named(new Dataset(({ native }) => native.NativeDataset.indexed(number, length), parts, length), source);
}

/** Gives your own indexed or stateful object the methods of a dataset. A loader also takes the object as it is. */
export function fromSource<S>(source: IndexedSource<S> | StatefulSource<S>): Promise<Dataset<S>>;
export async function fromSource<S>(source: DatasetLike<S>, ...more: unknown[]): Promise<Dataset<S>> {
  check.nothingMore("fromSource", more);
  await loadEngine();
  return toDataset(source);
}

/** Data that comes a chunk at a time, such as shards. Chunks load at the same time, and their samples are mixed.
 * With a `length` in place of `counts`, it is a stream. */
export function fromChunks<S>(source: ChunkedSource<S>): Promise<Dataset<S>>;
export async function fromChunks<S>(source: ChunkedSource<S>, ...more: unknown[]): Promise<Dataset<S>> {
  check.nothingMore("fromChunks", more);
  const given: unknown = source;
  if (!check.isRecord(given))
    check.refuse("fromChunks's argument", given, "{ counts, load, window } or { length, load }");
  // An instance of the user's class has state of its own beside these.
  if (Object.getPrototypeOf(given) === Object.prototype) {
    check.options("fromChunks", given, {
      counts: check.wholeNumbers,
      length: check.whole,
      load: check.callable,
      window: check.whole,
      interleave: check.whole,
      classes: (names) => names,
    });
  }
  check.callable(given.load, "load");
  const isStream = given.counts === undefined && given.length !== undefined;
  const [window, interleave] = (["window", "interleave"] as const).map((name) =>
    given[name] === undefined ? undefined : check.whole(given[name], name),
  );
  // An instance of the user's class may have a length of its own beside its counts.
  const hasBoth = given.length !== undefined && Object.getPrototypeOf(given) === Object.prototype;
  if (!isStream && (hasBoth || interleave !== undefined)) {
    throw new BatchlineError("INVALID_OPTION", "fromChunks takes either counts, or else length and interleave");
  }
  const counts = isStream ? check.whole(given.length, "length") : check.wholeNumbers(given.counts, "counts");
  const [number, parts] = addClosure(source, "fromChunks");
  await loadEngine();
  const build = ({ native: { NativeDataset } }: Engine): NativeDataset =>
    typeof counts === "number"
      ? NativeDataset.streamed(number, counts, window, interleave)
      : NativeDataset.chunked(number, counts, window);
  return named(new Dataset(build, parts), source);
}
