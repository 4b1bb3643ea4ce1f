import { Dataset } from "../data/dataset.js";
import { BatchlineError } from "../errors.js";
import type { ReadOptions } from "../files/reading.js";
import { expectWorkers, loadEngine } from "../runtime/instances.js";
import type { Tensor } from "../tensor.js";
import { open } from "./open.js";
import type * as generated from "./options.generated.js";
import type { PatchSampler, Subject, SubjectSource, VolumeTransform } from "./subjects.js";

export interface PatchQueueOptions<K extends string = string>
  extends Omit<generated.PatchQueueOptions, "transform" | "sampler">, ReadOptions {
  /** Steps that move one field's voxels are done to all. */
  transform?: VolumeTransform<K>;
  sampler?: PatchSampler<K>;
}

/** `location` is three starts and three exclusive ends. */
export type Patch<K extends string> = Record<Exclude<K, "numSamples">, Tensor> & { location: Tensor<"int32"> };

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
    super(dataset.on, dataset.parts, dataset.length);
    const [subjects, bytes] = plan;
    this.prefetchSubjects = subjects as number;
    this.memoryEstimate = bytes as number;
  }

  /** It reads the header of each subject in a list, and refuses what cannot work. */
  static async create<K extends string>(
    subjects: readonly Subject<K>[] | SubjectSource<K>,
    options: PatchQueueOptions<NoInfer<K>>,
  ): Promise<PatchQueue<K>> {
    expectWorkers();
    const dataset = await open("PatchQueue", subjects, options);
    const engine = await loadEngine();
    return new PatchQueue(
      dataset,
      engine.call(() => dataset.on(engine).queuePlan()),
    );
  }
}
