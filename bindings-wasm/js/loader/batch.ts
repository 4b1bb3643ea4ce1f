import type { BatchlineError } from "../errors.js";
import { INSPECT, type Inspection, summary } from "../inspect.js";
import type { Tensor } from "../tensor.js";

/** Tensors whose first axis is the sample, and lists of strings. */
export type Fields = Record<string, Tensor | string[]>;

/** One step's data. It is yours, and stays as it is after the next batch and after the loader closes. */
export class Batch<F = Fields> {
  /** It is empty if every sample was skipped. */
  readonly fields: F;
  /** Each row's index in the dataset, or its position in stateful data. In a stream it is shard × 2³² + record. */
  readonly indices: Float64Array;
  /** The number of rows. */
  readonly size: number;
  /** The rows that come before the padding that evens out the ranks. */
  readonly valid: number;
  readonly epoch: number;
  /** Why each sample that is missing from the batch was left out. */
  readonly skipped: BatchlineError[];
  #release: (() => void) | undefined;

  /** @internal */
  constructor(fields: F, about: Pick<Batch, "indices" | "valid" | "epoch" | "skipped">, release?: () => void) {
    this.fields = fields;
    this.indices = about.indices;
    this.size = about.indices.length;
    this.valid = about.valid;
    this.epoch = about.epoch;
    this.skipped = about.skipped;
    this.#release = release;
  }

  /** Empties the fields' arrays, and lets the loader reuse their memory. It is optional, and makes loading faster. */
  release(): void {
    this.#release?.();
    this.#release = undefined;
  }

  /** @internal */
  [INSPECT](...inspection: Inspection): string {
    const { size, valid, epoch, fields, indices, skipped } = this;
    const about = { size, ...(valid < size && { valid }), epoch, fields, indices: [...indices] };
    return summary("Batch", { ...about, skipped: skipped.map(({ message }) => message) }, inspection);
  }

  [Symbol.dispose](): void {
    this.release();
  }
}
