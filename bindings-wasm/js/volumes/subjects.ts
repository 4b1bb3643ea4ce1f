// Subjects as the core reads them: a file for each of their fields.
import * as check from "../checks.js";
import { Step } from "../data/steps.js";
import type { Awaitable } from "../data/types.js";
import { BatchlineError, messageOf } from "../errors.js";
import type { NetworkOptions } from "../files/endpoint.js";
import type { FileLike } from "../files/recognise.js";
import type { Source } from "../files/source.js";
import type { NativeStep } from "../generated/native.js";
import type { Native } from "../runtime/engine.js";
import { buildStep } from "../runtime/transforms.js";
import { type VolumeLike, frozen, sourceOf } from "./volume.js";

/** A file or a volume for each field. */
export type Subject<K extends string = string> = Record<Exclude<K, "numSamples">, FileLike | VolumeLike> & {
  numSamples?: number;
};

/** Subjects that your function makes when they are wanted. The first is also asked for when the queue is made. */
export interface SubjectSource<K extends string = string> {
  readonly length: number;
  get(index: number): Awaitable<Subject<K>>;
  /** Each subject's own count of patches, which must be known beforehand. */
  readonly numSamples?: readonly (number | undefined)[];
}

/** Steps for the whole volumes of some fields. */
export type VolumeTransform<K extends string = string> = Partial<Record<K, Step | readonly Step[]>>;

/** @internal */
export const SIDES = check.some([1, 3], check.wholeNumbers, "one side, or three");

/** @internal Gives a way to build each step's field, and the steps. */
export const transform: check.Check<(native: Native) => [string[], NativeStep[]]> = (value, name) => {
  if (!check.isRecord(value)) check.refuse(name, value, "an object with steps for some fields");
  const pairs = Object.entries(value).flatMap(([field, steps]) =>
    [steps]
      .flat()
      .map(
        (step) => [field, step instanceof Step ? step : check.refuse(`a step of "${field}"`, step, "a step")] as const,
      ),
  );
  return (native) => [pairs.map(([field]) => field), pairs.map(([, step]) => buildStep(native, step.plain))];
};

/** @internal */
export function namesOf(subject: unknown, who: string): string[] {
  if (!check.isRecord(subject)) check.refuse(who, subject, "an object with a file or a volume for each field");
  return Object.keys(subject).filter((name) => name !== "numSamples");
}

/** @internal */
export function sourcesOf(subject: unknown, who: string, names: string[], network: NetworkOptions): Source[] {
  const own = namesOf(subject, who);
  if (own.length !== names.length || !names.every((name) => own.includes(name))) {
    throw new BatchlineError(
      "INVALID_DATA",
      `${who} has the fields ${JSON.stringify(own)}, but the first has ${JSON.stringify(names)}`,
    );
  }
  return names.map((name) => sourceOf((subject as Subject)[name], `"${name}" of ${who}`, network));
}

/** @internal A subject's fields, copied before `get` can be called again and reuse its arrays. */
export async function ask(subjects: SubjectSource, index: number): Promise<Subject> {
  let subject: unknown;
  try {
    subject = subjects.get(index);
    if (check.isPromise(subject)) subject = await subject;
  } catch (cause) {
    throw new BatchlineError("CALLBACK", messageOf(cause), { cause });
  }
  const who = `subject ${String(index)}`;
  const [names, { numSamples, ...fields }] = [namesOf(subject, who), subject as Subject];
  if (numSamples !== undefined && numSamples !== subjects.numSamples?.[index]) {
    check.refuse(
      `the numSamples of ${who}`,
      numSamples,
      "a place in the list numSamples beside get, since counts are needed beforehand",
    );
  }
  return Object.fromEntries(names.map((name) => [name, frozen(fields[name], `"${name}" of ${who}`)])) as Subject;
}

/** @internal The fields of a subject that is made anew for each load. `opened` serves the opening, which reads headers. */
export function madeOnDemand(
  subjects: SubjectSource,
  index: number,
  names: string[],
  network: NetworkOptions,
  opened: Source[],
): Source[] {
  const who = `subject ${String(index)}`;
  let making: Promise<Source[]> | undefined;
  return names.map((name, at) => ({
    name: `"${name}" of ${who}`,
    path: "",
    gapBytes: 0,
    async size(signal) {
      const source = opened[at] as Source;
      return source.size(signal).finally(() => source.endOpening?.());
    },
    async read(ranges, signal) {
      if (ranges.length > 0) return (await (opened[at] as Source).read(ranges, signal)).slice();
      // A load reads every field once, in their order.
      if (at === 0) making = ask(subjects, index).then((subject) => sourcesOf(subject, who, names, network));
      const made = making as Promise<Source[]>;
      if (at === names.length - 1) making = undefined;
      const bytes = ((await made)[at] as Source).read(ranges, signal);
      return bytes instanceof Promise ? bytes : bytes.slice();
    },
  }));
}
