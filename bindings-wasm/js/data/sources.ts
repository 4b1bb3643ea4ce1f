// Datasets made of the user's own objects.
import * as check from "../checks.js";
import type { ChunkedSource, IndexedSource, StatefulSource } from "../contracts.js";
import { BatchlineError } from "../errors.js";
import { loadEngine } from "../runtime/instances.js";
import { Dataset, NO_PARTS, addClosure } from "./dataset.js";

/** Anything that a loader can read. */
export type DatasetLike<S> = Dataset<S> | IndexedSource<S> | StatefulSource<S>;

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
    return new Dataset(({ native }) => native.NativeDataset.stateful(number, resumable), parts, Infinity);
  }
  if (typeof source.get !== "function") {
    check.refuse(name, given, "a dataset, an object with length and get, or one with getBatch");
  }
  const length = check.whole(source.length, `${name}'s length`);
  return new Dataset(({ native }) => native.NativeDataset.indexed(number, length), parts, length);
}

/** Gives your own indexed or stateful object the methods of a dataset. A loader also takes the object as it is. */
export function fromSource<S>(source: IndexedSource<S> | StatefulSource<S>): Promise<Dataset<S>>;
export async function fromSource<S>(source: DatasetLike<S>, ...more: unknown[]): Promise<Dataset<S>> {
  check.nothingMore("fromSource", more);
  await loadEngine();
  return toDataset(source);
}

/** Data that comes a chunk at a time, such as shards. Chunks load at the same time, and their samples are mixed. */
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
  const [number, parts] = addClosure(source, "fromChunks");
  await loadEngine();
  return new Dataset(({ native }) => native.NativeDataset.chunked(number, counts, window), parts);
}

/** The samples of each dataset in turn. The columns of tables are lined up by name, in the first one's order. */
export function concat<S>(datasets: readonly (Dataset<S> | IndexedSource<S>)[]): Dataset<S>;
export function concat<S>(datasets: readonly DatasetLike<S>[], ...more: unknown[]): Dataset<S> {
  const given: unknown = datasets;
  if (!Array.isArray(given)) check.refuse("concat's argument", given, "a list of datasets");
  check.nothingMore("concat", more);
  const members = datasets.map((dataset, at) => toDataset(dataset, `concat's dataset ${String(at)}`));
  const pipelines = members.map(({ parts }) => parts.pipeline);
  return new Dataset(
    (engine) => engine.native.NativeDataset.concat(members.map((member) => member.on(engine).copy())),
    {
      closures: new Map(members.flatMap(({ parts }) => [...parts.closures])),
      readings: new Map(members.flatMap(({ parts }) => [...parts.readings])),
      vocabulary: (members.find((member) => member.classes.length + member.features.length > 0)?.parts ?? NO_PARTS)
        .vocabulary,
      pipeline: pipelines.find((pipeline) => typeof pipeline === "string") ?? {
        source: { concat: pipelines },
        then: [],
      },
    },
    members.reduce((sum, member) => sum + member.length, 0),
  );
}
