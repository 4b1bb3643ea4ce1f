// Goes through a dataset once, for `column` and `moments`.
import type { NativeBatch, NativeOptions, NativeSummary } from "../generated/native.js";
import type { Engine } from "../runtime/engine.js";
import { type Described, readFields } from "../runtime/samples.js";
import type { Tensor } from "../tensor.js";
import type { Loadable } from "./branches.js";
import { start } from "./start.js";

export async function scan(
  dataset: Loadable,
  signal: AbortSignal | undefined,
  begin: (engine: Engine) => NativeSummary,
): Promise<Record<string, Tensor | string[]>> {
  const optionsIn = (own: Engine): NativeOptions => own.native.NativeOptions.ofScan(dataset.on(own));
  const session = await start(dataset, { optionsIn, stack: true, signal });
  const { engine } = session;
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
