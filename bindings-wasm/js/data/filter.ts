// Finds the samples that meet a condition. The core tests one that is plain data.
import { isPromise, isRecord } from "../checks.js";
import { BatchlineError, messageOf } from "../errors.js";
import type { Loadable } from "../execute/branches.js";
import { type Pass, forEachSample, summarise } from "../execute/scan.js";
import type { Plain } from "../plain.js";
import type { Tensor } from "../tensor.js";

export type Predicate = (value: unknown) => unknown;

/** See `FilterValue`. */
function plainValue(value: unknown): unknown {
  if (!isRecord(value) || !ArrayBuffer.isView(value.data) || !Array.isArray(value.shape)) return value;
  const { data, shape, dtype } = value as Tensor;
  if (shape.length > 0) return { ...value, length: shape[0] };
  return dtype === "bool" ? data[0] !== 0 : Number.isSafeInteger(Number(data[0])) ? Number(data[0]) : data[0];
}

/** A stage that gives what `condition` says of a sample's `field`, and the condition that is met where that is true. */
export function asStage(field: string, condition: Predicate): [stage: (sample: unknown) => unknown, condition: Plain] {
  const verdict = (answer: unknown): unknown => ({ [field]: Boolean(answer) });
  const stage = (sample: unknown): unknown => {
    const answer = condition(plainValue((sample as Record<string, unknown>)[field]));
    return isPromise(answer) ? answer.then(verdict) : verdict(answer);
  };
  return [stage, { min: 1 }];
}

/** `only` has nothing but `field`. */
export async function matches(
  only: Loadable,
  field: string,
  condition: Plain | Predicate,
  signal: AbortSignal | undefined,
): Promise<Float64Array | number[]> {
  const pass: Pass = { optionsOf: (engine) => engine.native.NativeOptions.ofFilter(only.on(engine)), signal };
  if (typeof condition !== "function") {
    return (
      await summarise(only, pass, (engine) => engine.native.NativeSummary.matches(only.on(engine), field, condition))
    ).indices;
  }
  const kept: number[] = [];
  await forEachSample(only, pass, async (samples, indices) => {
    for (const [row, index] of indices.entries()) {
      try {
        const answer = condition(plainValue((samples[row] as Record<string, unknown>)[field]));
        if (isPromise(answer) ? await answer : answer) kept.push(index);
      } catch (cause) {
        throw new BatchlineError("CALLBACK", `sample ${index}: ${messageOf(cause)}`, { index, cause });
      }
    }
  });
  return kept;
}
