import { Dataset, NO_KIN } from "../data/dataset.js";
import { type Extras, type ReadOptions, type Reader, Reading } from "../files/reading.js";
import type { Source } from "../files/source.js";
import type { NativeDataset } from "../generated/native.js";
import { unlessAborted } from "../runtime/aborting.js";
import { loadEngine } from "../runtime/instances.js";

/** The dataset that `reader` makes of `sources`. */
export async function open<S>(
  sources: readonly Source[],
  options: ReadOptions,
  reader: Reader,
  extras?: Extras,
): Promise<Dataset<S>> {
  options.signal?.throwIfAborted();
  const [engine, reading] = [await unlessAborted(loadEngine(), options.signal), new Reading(sources, reader, extras)];
  await reading.open(engine, options);
  const [classes, features, categories] = engine.call(
    () => reading.on(engine)?.vocabulary() as [string[], string[], [string, string[]][]],
  );
  const vocabulary = {
    classes: Object.freeze(classes),
    features: Object.freeze(features),
    categories: Object.freeze(Object.fromEntries(categories.map(([column, names]) => [column, Object.freeze(names)]))),
  };
  const readings = new Map([[reading.number, reading]]);
  return new Dataset((engine) => reading.on(engine) as NativeDataset, { ...NO_KIN, readings, vocabulary });
}
