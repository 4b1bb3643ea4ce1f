import * as check from "../checks.js";
import { Dataset } from "../data/dataset.js";
import { BatchlineError } from "../errors.js";
import { READ_OPTIONS, type ReadOptions } from "../files/reading.js";
import { open } from "../readers/open.js";
import { unlessAborted } from "../runtime/aborting.js";
import { loadEngine } from "../runtime/instances.js";
import type { Numbers, Tensor } from "../tensor.js";
import {
  SIDES,
  type Subject,
  type SubjectSource,
  type VolumeTransform,
  ask,
  madeOnDemand,
  namesOf,
  sourcesOf,
  transform,
} from "./subjects.js";

export interface PatchQueueOptions<K extends string = string> extends ReadOptions {
  /** One side, or those along x, y and z. */
  patchSize: number | Numbers;
  /** The patches in one filling of the queue, which are mixed with each other. */
  maxLength: number;
  /** The patches of a subject that has no `numSamples`. */
  samplesPerVolume: number;
  /** The default is true. */
  shuffleSubjects?: boolean;
  /** The default is true. */
  shufflePatches?: boolean;
  /** A flip that is given for one field is done to all. */
  transform?: VolumeTransform<K>;
  /** Where a patch's centre lies. `probabilities` is keyed by label; without it, all labelled voxels are alike. */
  sampler?: "uniform" | { label: K; probabilities?: Readonly<Record<number, number>> } | { weights: K };
  /** How many fillings are loaded ahead, whatever the workers. The default is 1. */
  prefetchFillingSubjectFactor?: number;
}

/** `location` is three starts and three exclusive ends. */
export type Patch<K extends string> = Record<Exclude<K, "numSamples">, Tensor> & { location: Tensor<"int32"> };

const probabilities: check.Check<number[]> = (value, name) => {
  const entries = check.isRecord(value) ? Object.entries(value) : [];
  if (entries.length === 0 || entries.some(([label]) => Number.isNaN(Number(label))))
    check.refuse(name, value, "a share for each label's value");
  return entries.flatMap(([label, share]) => [Number(label), check.number(share, `${name}[${label}]`)]);
};

const sampler: check.Check<object> = (value, name) => {
  if (value === "uniform") return {};
  if (!check.isRecord(value) || (value.label ?? value.weights) === undefined)
    check.refuse(name, value, '"uniform", { label, probabilities } or { weights }');
  const own: Record<string, check.Check<unknown>> = value.label === undefined
    ? { weights: check.text }
    : { label: check.text, probabilities };
  return check.options("this sampler", value, own, "the sampler's ");
};

const CHECKS = {
  ...READ_OPTIONS,
  patchSize: SIDES,
  maxLength: check.whole,
  samplesPerVolume: check.whole,
  shuffleSubjects: check.flag,
  shufflePatches: check.flag,
  transform,
  sampler,
  prefetchFillingSubjectFactor: check.number,
};

/** Random patches of subjects. Workers load a subject, cut its patches and drop its volumes, a filling ahead. */
export class PatchQueue<K extends string = string> extends Dataset<Patch<K> & { subject: Tensor<"int32"> }> {
  /** The subjects that are loaded ahead, and the most that are loaded at once. */
  readonly prefetchSubjects: number;
  /** The most bytes that its patches and the volumes in flight take, whatever the workers. */
  readonly memoryEstimate: number;

  private constructor(dataset: Dataset<unknown>, plan: Float64Array) {
    if (!(dataset instanceof Dataset)) {
      throw new BatchlineError("STATE", "a queue is not made with new: use await PatchQueue.create(subjects, options)");
    }
    super(dataset.on, dataset.kin, dataset.length);
    const [subjects, bytes] = plan;
    this.prefetchSubjects = subjects as number;
    this.memoryEstimate = bytes as number;
  }

  /** It reads the header of each subject in a list, and refuses what cannot work. */
  static async create<K extends string>(
    subjects: readonly Subject<K>[] | SubjectSource<K>,
    options: PatchQueueOptions<NoInfer<K>>,
  ): Promise<PatchQueue<K>> {
    const checked = check.options("PatchQueue", options, CHECKS);
    for (const name of ["patchSize", "maxLength", "samplesPerVolume"] as const) CHECKS[name](checked[name], name);
    const given = Object(subjects) as Subject[] | SubjectSource;
    const isList = Array.isArray(given);
    if (!isList) check.callable((given as { get?: unknown }).get, "the get of subjects that are no list");
    if (check.whole(given.length, "the subjects' length") === 0)
      check.refuse("the number of subjects", 0, "at least 1");
    const first = isList ? given[0] : await unlessAborted(ask(given, 0), checked.signal);
    const names = namesOf(first, "subject 0");
    const each = <T>(of: (at: number, who: string) => T): T[] =>
      Array.from({ length: given.length }, (_, at) => of(at, `subject ${String(at)}`));
    const sources = each((at, who) =>
      isList
        ? sourcesOf(given[at], who, names, checked)
        : madeOnDemand(given, at, names, checked, at === 0 ? sourcesOf(first, who, names, checked) : []),
    );
    if (!isList && (given.numSamples ?? given).length !== given.length) {
      check.refuse("numSamples", given.numSamples, "a list with a place for each subject");
    }
    const counts = each((at, who) => {
      const count = isList ? given[at]?.numSamples : given.numSamples?.[at];
      return count === undefined ? -1 : check.whole(count, `the numSamples of ${who}`);
    });
    const plain = { ...checked, ...checked.sampler, counts, onDemand: !isList };
    const dataset = await open(sources.flat(), checked, (native, files) =>
      native.NativeOpening.queue(files, names, plain, ...(checked.transform?.(native) ?? [[], []])),
    );
    const engine = await loadEngine();
    return new PatchQueue(
      dataset,
      engine.call(() => dataset.on(engine).queuePlan()),
    );
  }
}
