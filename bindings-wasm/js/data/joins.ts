// One dataset of several.
import * as check from "../checks.js";
import type { IndexedSource } from "../contracts.js";
import { type PlainObject, toPlain } from "../plain.js";
import type { Tensor } from "../tensor.js";
import { Dataset } from "./dataset.js";
import type { MixOptions } from "./options.generated.js";
import { NO_PARTS } from "./parts.js";
import { type DatasetLike, toDataset } from "./sources.js";
import type { Zipped } from "./types.js";

/** @internal */
export function join<S>(
  name: "concat" | "zip" | "mix",
  given: unknown,
  more: unknown[] = [],
  options?: unknown,
): Dataset<S> {
  if (!Array.isArray(given)) check.refuse(`${name}'s argument`, given, "a list of datasets");
  check.nothingMore(name, more);
  const members = given.map((dataset: DatasetLike<unknown>, at) =>
    toDataset(dataset, `${name}'s dataset ${String(at)}`),
  );
  const pipelines = members.map(({ parts }) => parts.pipeline);
  const plain = toPlain(check.ownOptions(name, options, {})[1]) as PlainObject;
  const lengths = name === "mix" ? [] : members.map(({ length }) => length);
  const joined = new Dataset<S>(
    (engine) =>
      engine.native.NativeDataset[name](
        members.map((member) => member.on(engine).copy()),
        plain,
      ),
    {
      closures: new Map(members.flatMap(({ parts }) => [...parts.closures])),
      readings: new Map(members.flatMap(({ parts }) => [...parts.readings])),
      // Before the module has loaded, only the user's own sources have classes.
      vocabulary: (members.find((member) => member.classes.length + member.features.length > 0)?.parts ?? NO_PARTS)
        .vocabulary,
      pipeline: pipelines.find((pipeline) => typeof pipeline === "string") ?? {
        source: { [name]: name === "mix" ? { datasets: pipelines, ...plain } : pipelines },
        then: [],
      },
    },
    { concat: lengths.reduce((sum, length) => sum + length, 0), zip: lengths[0], mix: undefined }[name],
  );
  return joined.withCoreVocabulary();
}

/** The samples of each dataset in turn. The columns of tables are lined up by name, in the first one's order. */
export function concat<S>(datasets: readonly (Dataset<S> | IndexedSource<S>)[]): Dataset<S>;
export function concat<S>(datasets: unknown, ...more: unknown[]): Dataset<S> {
  return join("concat", datasets, more);
}

/** Each sample has the fields of that sample in all of `datasets`, which are indexed and equally long. */
export function zip<Samples extends readonly unknown[]>(
  datasets: readonly [...{ [K in keyof Samples]: Dataset<Samples[K]> | IndexedSource<Samples[K]> }],
): Dataset<Zipped<Samples>>;
export function zip(datasets: unknown, ...more: unknown[]): Dataset<unknown> {
  return join("zip", datasets, more);
}

/** The samples of `datasets`, each in its exact share. They gain the field `source`. It is a stream if one of them is. */
export function mix<S>(
  datasets: readonly (Dataset<S> | IndexedSource<S>)[],
  options?: MixOptions,
): Dataset<S & { source: Tensor<"int32"> }>;
export function mix(datasets: unknown, options?: unknown, ...more: unknown[]): Dataset<unknown> {
  return join("mix", datasets, more, options);
}
