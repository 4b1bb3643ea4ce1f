// Goes through a dataset once, outside any loader of the user's: for `column`, `moments`, `filter` and `get`.
import type { NativeBatch, NativeOptions, NativeSummary } from "../generated/native.js";
import type { Engine } from "../runtime/engine.js";
import { type Described, readFields, readSamples } from "../runtime/samples.js";
import type { Tensor } from "../tensor.js";
import type { Loadable } from "./branches.js";
import { start } from "./start.js";

export interface Pass {
  /** Which of the core's sets of options its loader has. */
  optionsOf: (engine: Engine) => NativeOptions;
  epoch?: number;
  signal?: AbortSignal;
}

/** Gives every batch to the function that `begin` makes. */
async function forEachBatch(
  dataset: Loadable,
  { optionsOf, epoch, signal }: Pass,
  stack: boolean,
  begin: (engine: Engine) => (batch: NativeBatch) => unknown,
): Promise<Engine> {
  const session = await start(dataset, { optionsIn: optionsOf, stack, signal });
  const abort = (): void => {
    session.close(signal?.reason);
  };
  signal?.addEventListener("abort", abort);
  try {
    signal?.throwIfAborted();
    if (epoch) session.seek((native) => native.setEpoch(epoch));
    const receive = begin(session.engine);
    while (!(await session.next(receive)).done);
    return session.engine;
  } finally {
    signal?.removeEventListener("abort", abort);
    session.close();
  }
}

/** The fields and the indices of the batch that a summary ends as. */
export async function summarise(
  dataset: Loadable,
  pass: Pass,
  begin: (engine: Engine) => NativeSummary,
): Promise<{ fields: Record<string, Tensor | string[]>; indices: Float64Array }> {
  let summary!: NativeSummary;
  const engine = await forEachBatch(dataset, pass, true, (own) => {
    summary = own.call(() => begin(own));
    return (batch) => own.call(() => summary.add(batch));
  });
  const result = engine.call(() => summary.finish());
  try {
    const [fields, indices] = engine.call(() => [result.describe() as Described[], result.indices()] as const);
    return { fields: readFields(engine, fields), indices };
  } finally {
    engine.tidy(() => result.free());
  }
}

/** Gives the samples of each batch to `receive`, as a `map` would get them, with their indices. */
export async function forEachSample(
  dataset: Loadable,
  pass: Pass,
  receive: (samples: unknown[], indices: Float64Array) => unknown,
): Promise<void> {
  await forEachBatch(dataset, pass, false, (engine) => (batch) => {
    const [samples, indices] = [readSamples(engine, batch), engine.call(() => batch.indices())];
    engine.tidy(() => batch.free());
    return receive(samples, indices);
  });
}
