// Makes a dataset from a pipeline's text. The core has checked all of it before any file is opened.
import * as check from "../checks.js";
import type { Sample } from "../contracts.js";
import type { Dataset } from "../data/dataset.js";
import { concat } from "../data/sources.js";
import { READ_OPTIONS, type ReadOptions } from "../files/reading.js";
import { unlessAborted } from "../runtime/aborting.js";
import type { Engine } from "../runtime/engine.js";
import { loadEngine } from "../runtime/instances.js";
import { open } from "./open.js";

/** Each of `source` and the methods in `then` has one entry: a name, and its options. */
interface Pipeline {
  source: object;
  then?: object[];
}

function soleEntry(named: object): [string, unknown] {
  return Object.entries(named)[0] as [string, unknown];
}

async function openSource(
  engine: Engine,
  [name, given]: [string, unknown],
  options: ReadOptions,
): Promise<Dataset<unknown>> {
  if (name === "concat")
    return concat(await Promise.all((given as Pipeline[]).map((part) => build(engine, part, options))));
  // The core writes a reader's files before its options.
  const [[, files], ...entries] = Object.entries(given as object) as [[string, unknown], ...[string, unknown][]];
  const own = Object.fromEntries(entries);
  for (const key of engine.call((native) => native.NativeReader.datasetOptions(name))) {
    own[key] &&= await build(engine, own[key] as Pipeline, options);
  }
  return open(name, files, { ...own, ...options });
}

async function build(engine: Engine, { source, then = [] }: Pipeline, options: ReadOptions): Promise<Dataset<unknown>> {
  const opened = await openSource(engine, soleEntry(source), options);
  return then.reduce((dataset: Dataset<unknown>, method) => dataset.apply(...soleEntry(method)), opened);
}

/** The dataset that a pipeline's JSON text describes, such as `toPipeline` gives. `options` go to each of its readers. */
export async function fromPipeline<S = Sample>(json: string, options?: ReadOptions): Promise<Dataset<S>> {
  const [text, checked] = [check.text(json, "the pipeline"), check.options("fromPipeline", options, READ_OPTIONS)];
  const engine = await unlessAborted(loadEngine(), checked.signal);
  const pipeline = JSON.parse(engine.call((native) => native.readPipeline(text))) as Pipeline;
  return (await build(engine, pipeline, checked)) as Dataset<S>;
}
