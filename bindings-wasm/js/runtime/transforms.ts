// Built-in steps as plain data, which any instance on any thread can build and apply.
import type { NativeStep, NativeTransform } from "../generated/native.js";
import type { Engine, Native } from "./engine.js";
import { entriesOf, readDraft, writeFields } from "./samples.js";

type Makers = Omit<typeof NativeStep, "prototype">;

/** One of `NativeStep`'s functions, and its arguments. */
export type PlainStep = { [K in keyof Makers]: [K, ...Parameters<Makers[K]>] }[keyof Makers];

export interface PlainTransform {
  names: string[];
  steps: PlainStep[];
}

export function buildStep({ NativeStep }: Native, [name, ...args]: PlainStep): NativeStep {
  return (NativeStep[name] as (...args: unknown[]) => NativeStep)(...args);
}

export function buildTransform(native: Native, { names, steps }: PlainTransform): NativeTransform {
  return new native.NativeTransform(
    names,
    steps.map((step) => buildStep(native, step)),
  );
}

/** Only the named fields cross into the core, so the others may be of any type. */
export function applyTransform(
  engine: Engine,
  transform: NativeTransform,
  names: string[],
  sample: unknown,
  stream: number[],
): unknown {
  const entries = entriesOf(sample);
  const named = entries.filter(([name]) => names.includes(name));
  // With every field in view, the core's error can list them.
  writeFields(engine, named.length === names.length ? named : entries);
  engine.call(() => engine.draft.transform(transform, stream));
  return { ...(sample as object), ...(readDraft(engine) as object) };
}
