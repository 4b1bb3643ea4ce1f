// Datasets made of the user's own objects.
import * as check from "../checks.js";
import { BatchlineError } from "../errors.js";
import { loadEngine } from "../runtime/instances.js";
import { Dataset, NO_KIN, enrol } from "./dataset.js";
import type { ChunkedSource, IndexedSource, StatefulSource } from "./types.js";

/** Anything that a loader can read. */
export type DatasetLike<S> = Dataset<S> | IndexedSource<S> | StatefulSource<S>;

/** @internal */
export function toDataset<S>(given: DatasetLike<S>, name = "the dataset"): Dataset<S> {
  if (given instanceof Dataset) return given;
  const source = Object(given) as Record<string, unknown>;
  const [number, kin] = enrol(source);
  if (source.getBatch !== undefined) {
    for (const hook of ["getBatch", "reset", "save", "load"]) {
      if (source[hook] !== undefined) check.callable(source[hook], `${name}'s ${hook}`);
    }
    const resumable = source.save !== undefined;
    if (resumable !== (source.load !== undefined)) {
      throw new BatchlineError("INVALID_OPTION", "a stateful dataset takes both save and load, or neither");
    }
    return new Dataset(({ native }) => native.NativeDataset.stateful(number, resumable), kin, Infinity);
  }
  if (typeof source.get !== "function") {
    check.refuse(name, given, "a dataset, an object with length and get, or one with getBatch");
  }
  const length = check.whole(source.length, `${name}'s length`);
  return new Dataset(({ native }) => native.NativeDataset.indexed(number, length), kin, length);
}

/** Gives your own indexed or stateful object the methods of a dataset. A loader also takes the object as it is. */
export function fromSource<S>(source: IndexedSource<S> | StatefulSource<S>): Promise<Dataset<S>>;
export async function fromSource<S>(source: DatasetLike<S>, ...more: unknown[]): Promise<Dataset<S>> {
  check.nothingMore("fromSource", more);
  await loadEngine();
  return toDataset(source);
}

/** Data that comes a unit at a time, such as shards. Units load at the same time, and their samples are mixed. */
export function fromChunks<S>(source: ChunkedSource<S>): Promise<Dataset<S>>;
export async function fromChunks<S>(source: ChunkedSource<S>, ...more: unknown[]): Promise<Dataset<S>> {
  check.nothingMore("fromChunks", more);
  const given: unknown = source;
  if (!check.isRecord(given)) check.refuse("fromChunks's argument", given, "{ counts, load, window }");
  // An instance of the user's class has state of its own beside these.
  if (Object.getPrototypeOf(given) === Object.prototype) {
    check.options("fromChunks", given, { counts: check.wholeNumbers, load: check.callable, window: check.whole });
  }
  check.callable(given.load, "load");
  const counts = check.wholeNumbers(given.counts, "counts");
  const window = given.window === undefined ? undefined : check.whole(given.window, "window");
  const [number, kin] = enrol(source);
  await loadEngine();
  return new Dataset(({ native }) => native.NativeDataset.chunked(number, counts, window), kin);
}

/** The samples of each dataset in turn. The columns of tables are lined up by name, in the first one's order. */
export function concat<S>(datasets: readonly (Dataset<S> | IndexedSource<S>)[]): Dataset<S>;
export function concat<S>(datasets: readonly DatasetLike<S>[], ...more: unknown[]): Dataset<S> {
  const given: unknown = datasets;
  if (!Array.isArray(given)) check.refuse("concat's argument", given, "a list of datasets");
  check.nothingMore("concat", more);
  const parts = datasets.map((dataset, at) => toDataset(dataset, `concat's dataset ${String(at)}`));
  return new Dataset(
    (engine) => engine.native.NativeDataset.concat(parts.map((part) => part.on(engine).copy())),
    {
      closures: new Map(parts.flatMap(({ kin }) => [...kin.closures])),
      readings: new Map(parts.flatMap(({ kin }) => [...kin.readings])),
      vocabulary: (parts.find((part) => part.classes.length + part.features.length > 0)?.kin ?? NO_KIN).vocabulary,
    },
    parts.reduce((sum, part) => sum + part.length, 0),
  );
}
