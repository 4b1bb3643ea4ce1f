// Opens any of the core's readers by its name.
import * as check from "../checks.js";
import { Dataset } from "../data/dataset.js";
import { NO_PARTS, type Pipeline } from "../data/parts.js";
import { READ_OPTIONS, type Reader, Reading } from "../files/reading.js";
import type { NativeDataset, NativeReader } from "../generated/native.js";
import { type PlainObject, toPlain } from "../plain.js";
import { unlessAborted } from "../runtime/aborting.js";
import type { Engine } from "../runtime/engine.js";
import { loadEngine } from "../runtime/instances.js";
import { type Form, gather } from "./gather.js";

/** The dataset that the reader `name` makes of the files `given`. */
export async function open<S>(name: string, given: unknown, allOptions: unknown): Promise<Dataset<S>> {
  const [options, others] = check.ownOptions(name, allOptions, READ_OPTIONS);
  const isInput = (entry: [string, unknown]): entry is [string, Dataset<unknown>] => entry[1] instanceof Dataset;
  const inputs = Object.entries(others).filter(isInput);
  const plain = toPlain(Object.fromEntries(Object.entries(others).filter((entry) => !isInput(entry)))) as PlainObject;
  const openInputs = (engine: Engine, signal: AbortSignal | undefined): Promise<unknown> =>
    Promise.all(inputs.map(([, input]) => input.open(engine, signal)));
  const readerIn = (engine: Engine): NativeReader => {
    const [keys, datasets] = [inputs.map(([key]) => key), inputs.map(([, input]) => input.on(engine).copy())];
    return new engine.native.NativeReader(name, plain, Object.keys(READ_OPTIONS), keys, datasets);
  };

  options.signal?.throwIfAborted();
  const engine = await unlessAborted(loadEngine(), options.signal);
  await openInputs(engine, options.signal);
  // This refuses the options before any file is touched.
  const [form, key] = engine.call(() => readerIn(engine).fileArgument() as [Form, string]);
  const files = await unlessAborted(gather(engine, form, { reader: name, given, options }), options.signal);
  const reading = new Reading(files, (own, native) => readerIn(own).open(native), openInputs);
  await reading.open(engine, options);

  const on = (own: Engine): NativeDataset => reading.on(own) as NativeDataset;
  const nested = inputs.map(([option, { parts }]) => [option, parts.pipeline] as const);
  const source = { [name]: { [key]: files.locations, ...plain, ...Object.fromEntries(nested) } };
  const pipeline: Pipeline = nested.find(([, own]) => typeof own === "string")?.[1] ?? { source, then: [] };
  return new Dataset<S>(on, {
    ...NO_PARTS,
    readings: new Map([[reading.number, reading]]),
    pipeline,
  }).withCoreVocabulary();
}

/** What `reader` makes of one file that is no dataset, and the instance that has that. `name` is the calling function's. */
export async function readOne<T>(
  name: string,
  given: unknown,
  allOptions: unknown,
  reader: Reader,
): Promise<[Engine, T]> {
  const options = check.options(name, allOptions, READ_OPTIONS);
  const engine = await unlessAborted(loadEngine(), options.signal);
  const files = await unlessAborted(gather(engine, "one", { reader: name, given, options }), options.signal);
  const reading = new Reading<T>(files, reader);
  await reading.open(engine, options);
  return [engine, reading.on(engine) as T];
}
