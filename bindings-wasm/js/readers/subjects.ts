// Subjects as the core reads them: a file for each of their fields.
import * as check from "../checks.js";
import type { Awaitable } from "../contracts.js";
import type { Step } from "../data/step.js";
import { BatchlineError, messageOf } from "../errors.js";
import type { NetworkOptions } from "../files/endpoint.js";
import type { Gathered } from "../files/reading.js";
import { type FileLike, locationOf } from "../files/recognise.js";
import { BytesSource, type Source } from "../files/source.js";
import { type Plain, type PlainObject, toPlain } from "../plain.js";
import type { Engine } from "../runtime/engine.js";
import { type VolumeLike, frozen, sourceOf } from "./volume.js";

/**
 * Something that goes into each of a subject's patches, such as its id. A string with a slash or an extension names a file,
 * unless it is given as `{ value }`.
 */
export type SubjectValue = string | number | boolean | readonly number[] | { value: string };

/** A file, a volume or a plain value for each field. */
export type Subject<K extends string = string> = Record<
  Exclude<K, "numSamples">,
  FileLike | VolumeLike | SubjectValue
> & {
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

/** Where a patch's centre lies. `probabilities` is keyed by label; without it, all labelled voxels are alike. */
export type PatchSampler<K extends string = string> =
  "uniform" | { label: K; probabilities?: Readonly<Record<number, number>> } | { weights: K };

function namesOf(subject: unknown, who: string): string[] {
  if (!check.isRecord(subject)) check.refuse(who, subject, "an object with a file or a volume for each field");
  return Object.keys(subject).filter((name) => name !== "numSamples");
}

/** The names of the first subject's fields, which all must have. */
interface Layout {
  volumes: string[];
  values: string[];
}

function isPlain(given: unknown): boolean {
  return (
    ["string", "number", "boolean"].includes(typeof given) ||
    Array.isArray(given) ||
    (check.isRecord(given) && "value" in given)
  );
}

function isValue(engine: Engine, given: unknown): boolean {
  return typeof given === "string" ? !engine.call((native) => native.namesAFile(given)) : isPlain(given);
}

function valuesOf(subject: unknown, { values }: Layout): PlainObject {
  return Object.fromEntries(values.map((name) => [name, toPlain((subject as Subject)[name])]));
}

function sourcesOf(subject: unknown, who: string, { volumes, values }: Layout, network: NetworkOptions): Source[] {
  const [own, names] = [namesOf(subject, who), [...volumes, ...values]];
  if (own.length !== names.length || !names.every((name) => own.includes(name))) {
    throw new BatchlineError(
      "INVALID_DATA",
      `${who} has the fields ${JSON.stringify(own)}, but the first has ${JSON.stringify(names)}`,
    );
  }
  return volumes.map((name) => sourceOf((subject as Subject)[name], `"${name}" of ${who}`, network));
}

/** The plain values of a subject that is made on demand, which reach the core as one more file. JSON has no NaN. */
function valuesFile(subject: Subject, who: string, { values }: Layout): Source {
  const entries = values.map((name) => [name, subject[name]]);
  const refuseNonFinite = (name: string, value: unknown): unknown =>
    typeof value === "number" && !Number.isFinite(value)
      ? check.refuse(`"${name}" of ${who}`, value, "a finite number", "INVALID_DATA")
      : value;
  return new BytesSource(who, new TextEncoder().encode(JSON.stringify(Object.fromEntries(entries), refuseNonFinite)));
}

/** A subject's fields, copied before `get` can be called again and reuse its arrays. */
async function ask(subjects: SubjectSource, index: number): Promise<Subject> {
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
  return Object.fromEntries(
    names.map((name) => [
      name,
      isPlain(fields[name]) ? structuredClone(fields[name]) : frozen(fields[name], `"${name}" of ${who}`),
    ]),
  ) as Subject;
}

/** The fields of a subject that is made anew for each load. `opened` serves the opening, which reads headers. */
function madeOnDemand(
  subjects: SubjectSource,
  index: number,
  layout: Layout,
  network: NetworkOptions,
  opened: Source[],
): Source[] {
  const who = `subject ${String(index)}`;
  const hasValues = layout.values.length > 0;
  const names = [...layout.volumes, ...(hasValues ? ["values"] : [])];
  const filesOf = (subject: Subject): Source[] => [
    ...sourcesOf(subject, who, layout, network),
    ...(hasValues ? [valuesFile(subject, who, layout)] : []),
  ];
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
      if (at === 0) making = ask(subjects, index).then(filesOf);
      const made = making as Promise<Source[]>;
      if (at === names.length - 1) making = undefined;
      const bytes = ((await made)[at] as Source).read(ranges, signal);
      return bytes instanceof Promise ? bytes : bytes.slice();
    },
  }));
}

/** @internal The files of each subject in turn. Of subjects that the user's function makes, it asks for the first. */
export async function gatherSubjects(engine: Engine, subjects: unknown, network: NetworkOptions): Promise<Gathered> {
  const given = Object(subjects) as Subject[] | SubjectSource;
  const isList = Array.isArray(given);
  if (!isList) check.callable((given as { get?: unknown }).get, "the get of subjects that are no list");
  if (check.whole(given.length, "the subjects' length") === 0) check.refuse("the number of subjects", 0, "at least 1");
  const first = isList ? given[0] : await ask(given, 0);
  const names = namesOf(first, "subject 0");
  const values = names.filter((name) => isValue(engine, first?.[name]));
  const layout = { volumes: names.filter((name) => !values.includes(name)), values };
  const each = <T>(of: (at: number, who: string) => T): T[] =>
    Array.from({ length: given.length }, (_, at) => of(at, `subject ${at}`));
  const sources = each((at, who) =>
    isList
      ? sourcesOf(given[at], who, layout, network)
      : madeOnDemand(given, at, layout, network, at === 0 ? sourcesOf(first, who, layout, network) : []),
  );
  if (!isList && (given.numSamples ?? given).length !== given.length) {
    check.refuse("numSamples", given.numSamples, "a list with a place for each subject");
  }
  const counts = each((at, who) => {
    const count = isList ? given[at]?.numSamples : given.numSamples?.[at];
    return count === undefined ? -1 : check.whole(count, `the numSamples of ${who}`);
  });
  const locate = (subject: Subject): Plain => ({
    ...Object.fromEntries(layout.volumes.map((name) => [name, locationOf(subject[name])])),
    ...valuesOf(subject, layout),
    ...(subject.numSamples !== undefined && { numSamples: subject.numSamples }),
  });
  const plain = (isList ? given : [first]).map((subject) => valuesOf(subject, layout));
  return {
    sources: sources.flat(),
    listing: { fields: layout.volumes, counts, isOnDemand: !isList, values: plain },
    locations: isList ? given.map(locate) : Symbol("subjects that your own code makes"),
  };
}
