// Makes a dataset from a pipeline's text. The core has checked all of it before any file is opened.
import * as check from "../checks.js";
import type { Sample } from "../contracts.js";
import type { Dataset } from "../data/dataset.js";
import { join } from "../data/joins.js";
import { BatchlineError } from "../errors.js";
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

function apply(
  dataset: Dataset,
  [name, given]: [string, unknown],
  signal: AbortSignal | undefined,
): Dataset | Promise<Dataset> {
  if (name === "withClasses") return dataset.withClasses(given as string[]);
  if (name !== "filter") return dataset.apply(name, given);
  const { field, ...condition } = (typeof given === "string" ? { field: given } : given) as { field: string };
  return dataset.filter(field, condition, { signal });
}

/** `place` is where the pipeline stands within the whole, as the start of a path. */
async function build(engine: Engine, pipeline: Pipeline, options: ReadOptions, place = ""): Promise<Dataset> {
  const [name, given] = soleEntry(pipeline.source);
  const inner = (part: unknown, path: string): Promise<Dataset> =>
    build(engine, part as Pipeline, options, `${place}source.${name}${path}.`);
  let dataset: Dataset;
  if (Array.isArray(given)) {
    dataset = join(name as "concat" | "zip", await Promise.all(given.map((part, at) => inner(part, `[${at}]`))));
  } else if (name === "mix") {
    const { datasets, ...own } = given as { datasets: unknown[] };
    dataset = join(name, await Promise.all(datasets.map((part, at) => inner(part, `.datasets[${at}]`))), [], own);
  } else {
    // The core writes a reader's files before its options.
    const [[, files], ...entries] = Object.entries(given as object) as [[string, unknown], ...[string, unknown][]];
    const own = Object.fromEntries(entries);
    for (const key of engine.call((native) => native.NativeReader.datasetOptions(name))) {
      own[key] &&= await inner(own[key], `.${key}`);
    }
    dataset = await open(name, files, { ...own, ...options });
  }
  for (const [at, method] of (pipeline.then ?? []).entries()) {
    try {
      dataset = await apply(dataset, soleEntry(method), options.signal);
    } catch (thrown) {
      if (!(thrown instanceof BatchlineError)) throw thrown;
      throw new BatchlineError(thrown.code, `${place}then[${at}]: ${thrown.message}`, thrown);
    }
  }
  return dataset;
}

/** The dataset that a pipeline's JSON text describes, such as `toPipeline` gives. `options` go to each of its readers. */
export async function fromPipeline<S = Sample>(json: string, options?: ReadOptions): Promise<Dataset<S>> {
  const [text, checked] = [check.text(json, "the pipeline"), check.options("fromPipeline", options, READ_OPTIONS)];
  const engine = await unlessAborted(loadEngine(), checked.signal);
  const pipeline = JSON.parse(engine.call((native) => native.readPipeline(text))) as Pipeline;
  return (await build(engine, pipeline, checked)) as Dataset<S>;
}
