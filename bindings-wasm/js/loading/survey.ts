// Goes through a dataset once, for `column` and `moments`.
import type { Dataset } from "../data/dataset.js";
import type { NativeBatch, NativeSummary } from "../generated/native.js";
import { unlessAborted } from "../runtime/aborting.js";
import type { Engine } from "../runtime/engine.js";
import { loadEngine } from "../runtime/instances.js";
import { type Described, readFields } from "../runtime/samples.js";
import type { Fields } from "./batch.js";
import { start } from "./start.js";

export async function survey(
  dataset: Dataset<unknown>,
  signal: AbortSignal | undefined,
  begin: (engine: Engine) => NativeSummary,
): Promise<Fields> {
  const engine = await unlessAborted(loadEngine(), signal);
  await dataset.open(engine, signal);
  const batchSize = engine.call(() => dataset.on(engine).surveyRows());
  const session = await start(dataset, { batchSize, seed: 0, workers: "auto", maxJobs: "auto", signal });
  const abort = (): void => {
    session.close(signal?.reason);
  };
  signal?.addEventListener("abort", abort);
  try {
    signal?.throwIfAborted();
    const summary = engine.call(() => begin(engine));
    const add = (batch: NativeBatch): void => engine.call(() => summary.add(batch));
    while (!(await session.next(add)).done);
    const result = engine.call(() => summary.finish());
    try {
      return readFields(
        engine,
        engine.call(() => result.describe()[0] as Described[]),
      );
    } finally {
      engine.tidy(() => result.free());
    }
  } finally {
    signal?.removeEventListener("abort", abort);
    session.close();
  }
}
