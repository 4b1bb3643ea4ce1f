// Subjects as the core reads them: a file for each of their fields.
import * as check from "../checks.js";
import type { Awaitable } from "../contracts.js";
import type { Step } from "../data/step.js";
import { BatchlineError, messageOf } from "../errors.js";
import type { NetworkOptions } from "../files/endpoint.js";
import type { Gathered } from "../files/reading.js";
import { type FileLike, locationOf } from "../files/recognise.js";
import type { Source } from "../files/source.js";
import type { Plain } from "../plain.js";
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

/** Where a patch's centre lies. `probabilities` is keyed by label; without it, all labelled voxels are alike. */
export type PatchSampler<K extends string = string> =
  "uniform" | { label: K; probabilities?: Readonly<Record<number, number>> } | { weights: K };

function namesOf(subject: unknown, who: string): string[] {
  if (!check.isRecord(subject)) check.refuse(who, subject, "an object with a file or a volume for each field");
  return Object.keys(subject).filter((name) => name !== "numSamples");
}

function sourcesOf(subject: unknown, who: string, names: string[], network: NetworkOptions): Source[] {
  const own = namesOf(subject, who);
  if (own.length !== names.length || !names.every((name) => own.includes(name))) {
    throw new BatchlineError(
      "INVALID_DATA",
      `${who} has the fields ${JSON.stringify(own)}, but the first has ${JSON.stringify(names)}`,
    );
  }
  return names.map((name) => sourceOf((subject as Subject)[name], `"${name}" of ${who}`, network));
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
  return Object.fromEntries(names.map((name) => [name, frozen(fields[name], `"${name}" of ${who}`)])) as Subject;
}

/** The fields of a subject that is made anew for each load. `opened` serves the opening, which reads headers. */
function madeOnDemand(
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

/** @internal The files of each subject in turn. Of subjects that the user's function makes, it asks for the first. */
export async function gatherSubjects(subjects: unknown, network: NetworkOptions): Promise<Gathered> {
  const given = Object(subjects) as Subject[] | SubjectSource;
  const isList = Array.isArray(given);
  if (!isList) check.callable((given as { get?: unknown }).get, "the get of subjects that are no list");
  if (check.whole(given.length, "the subjects' length") === 0) check.refuse("the number of subjects", 0, "at least 1");
  const first = isList ? given[0] : await ask(given, 0);
  const names = namesOf(first, "subject 0");
  const each = <T>(of: (at: number, who: string) => T): T[] =>
    Array.from({ length: given.length }, (_, at) => of(at, `subject ${at}`));
  const sources = each((at, who) =>
    isList
      ? sourcesOf(given[at], who, names, network)
      : madeOnDemand(given, at, names, network, at === 0 ? sourcesOf(first, who, names, network) : []),
  );
  if (!isList && (given.numSamples ?? given).length !== given.length) {
    check.refuse("numSamples", given.numSamples, "a list with a place for each subject");
  }
  const counts = each((at, who) => {
    const count = isList ? given[at]?.numSamples : given.numSamples?.[at];
    return count === undefined ? -1 : check.whole(count, `the numSamples of ${who}`);
  });
  const locate = ({ numSamples, ...files }: Subject): Plain => ({
    ...Object.fromEntries(Object.entries(files).map(([name, file]) => [name, locationOf(file)])),
    ...(numSamples !== undefined && { numSamples }),
  });
  return {
    sources: sources.flat(),
    describe: (files) => files.withFields(names, counts, !isList),
    locations: isList ? given.map(locate) : Symbol("subjects that your own code makes"),
  };
}
