import * as check from "../checks.js";
import type { Mode, Stacked } from "../contracts.js";
import { type DatasetLike, toDataset } from "../data/sources.js";
import { BatchlineError } from "../errors.js";
import { Session } from "../execute/session.js";
import { start } from "../execute/start.js";
import { unlessAborted } from "../runtime/aborting.js";
import { loadEngine } from "../runtime/instances.js";
import { type DType, type Tensor, bytesOf } from "../tensor.js";
import type { Batch, Fields } from "./batch.js";
import { Delivery } from "./delivery.js";
import { Iterations } from "./iteration.js";
import type { Loan } from "./loans.js";
import {
  type CheckedOptions,
  type CollateOptions,
  type DataLoaderOptions,
  type FullDataLoaderOptions,
  checkOptions,
} from "./options.js";
import { Rest } from "./resting.js";
import type { Stats } from "./stats.js";

/** The masks that the option `pad` adds. */
type Masks<O> = O extends { pad: infer P extends object }
  ? P extends readonly unknown[]
    ? unknown
    : {
        [K in keyof P as P[K] extends { mask: infer M extends string } ? M : never]: Tensor<
          P[K] extends { maskDtype: infer D extends DType } ? D : "bool"
        >;
      }
  : unknown;

/** Delivers a dataset's batches. Each `for await` over it is one epoch. */
export class DataLoader<F = Fields> implements AsyncIterable<Batch<F>> {
  /** Where loading runs. */
  readonly mode: Mode;
  readonly #session: Session;
  readonly #delivery: Delivery;
  readonly #iterations: Iterations<Batch<F>>;
  readonly #given: Pick<FullDataLoaderOptions, "sampler" | "pad" | "bucket" | "borrow">;
  readonly #signal: AbortSignal | undefined;
  readonly #rest: Rest;
  #loan: Loan | undefined;

  private constructor(session: Session, checked: CheckedOptions, given: DataLoaderOptions) {
    if (!(session instanceof Session)) {
      throw new BatchlineError("STATE", "a loader is not made with new: use await DataLoader.create(dataset, options)");
    }
    const { sampler, pad, bucket, borrow = false } = given;
    this.mode = session.mode;
    this.#session = session;
    this.#given = { sampler, pad, ...(bucket && { bucket }), borrow };
    this.#delivery = new Delivery(session, this.options, checked.collate);
    this.#iterations = new Iterations(session, () => this.#next());
    const suspend = (): void => {
      this.#loan?.abandon();
      session.suspend();
    };
    this.#rest = new Rest(suspend, this.options.timeout !== undefined);
    this.#rest.begin();
    this.#signal = checked.signal;
    this.#signal?.addEventListener("abort", this.#abort);
  }

  /** Checks the options and starts the workers. Loading begins when the first batch is asked for. */
  static create<S, F>(dataset: DatasetLike<S>, options: CollateOptions<S, F>): Promise<DataLoader<F>>;
  static create<S, const O extends DataLoaderOptions = DataLoaderOptions>(
    dataset: DatasetLike<S>,
    options?: O & Record<Exclude<keyof O, keyof DataLoaderOptions>, never>,
  ): Promise<DataLoader<Stacked<S> & Masks<O>>>;
  static async create(dataset: DatasetLike<unknown>, options?: DataLoaderOptions): Promise<DataLoader<unknown>> {
    const checked = checkOptions(options);
    checked.signal?.throwIfAborted();
    await unlessAborted(loadEngine(), checked.signal);
    Rest.makeRoom();
    const loader = new DataLoader(await start(toDataset(dataset), checked), checked, options ?? {});
    if (checked.signal?.aborted) loader.#abort();
    return loader;
  }

  /** The options as they were resolved, with the seed in use. */
  get options(): FullDataLoaderOptions {
    return Object.freeze({
      ...this.#session.use((native) => native.options() as FullDataLoaderOptions),
      ...this.#given,
    });
  }

  /** The batches in an epoch, counting repeats. With no `epochSize`, stateful data and streams give `Infinity`. */
  get length(): number {
    return this.#session.use((native) => native.length() ?? Infinity);
  }

  /** The epoch that the consumer is in, from 0. Setting it goes to that epoch's start. */
  get epoch(): number {
    return this.#session.use((native) => native.epoch());
  }

  set epoch(epoch: number) {
    check.whole(epoch, "epoch");
    this.#session.seek((native) => native.setEpoch(epoch));
  }

  /** The batches of this epoch that have been delivered. */
  get position(): number {
    return this.#session.use((native) => native.position());
  }

  /** A checkpoint of the place that the consumer has reached. Any host can restore it. */
  save(): Uint8Array {
    return this.#session.use((native) => native.save());
  }

  /**
   * Goes to a saved place, and adopts its seed. The next iteration finishes that epoch. Given the checkpoints of all
   * ranks, a stream goes on with any number of ranks.
   */
  restore(checkpoint: Uint8Array | ArrayBuffer | readonly (Uint8Array | ArrayBuffer)[]): void {
    const isList = Array.isArray(checkpoint) && typeof checkpoint[0] !== "number";
    const all = (isList ? (checkpoint as unknown[]) : [checkpoint]).map((given, at) => {
      const view = given instanceof ArrayBuffer ? new Uint8Array(given) : given;
      if (ArrayBuffer.isView(view)) return bytesOf(view);
      return check.refuse(isList ? `checkpoint ${at}` : "the checkpoint", view, "the bytes that save() gave");
    });
    this.#session.seek((native) => native.restore(all));
  }

  stats(): Stats {
    const stats = this.#session.use((native) => native.stats() as Stats);
    return { ...stats, allocations: stats.allocations + this.#session.bufferPool.allocations };
  }

  /** Cancels all work. Batches that were delivered stay valid, and `save()` still works. */
  close(): Promise<void> {
    this.#close();
    return Promise.resolve();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<Batch<F>, undefined> {
    return this.#iterations.open(() => this.#rest.begin());
  }

  readonly #abort = (): void => {
    this.#close(this.#signal?.reason);
  };

  #close(reason?: unknown): void {
    this.#signal?.removeEventListener("abort", this.#abort);
    this.#rest.end();
    this.#loan?.abandon();
    this.#loan = undefined;
    this.#session.close(reason);
  }

  async #next(): Promise<IteratorResult<Batch<F>, undefined>> {
    this.#rest.end();
    this.#loan?.end();
    this.#loan = undefined;
    try {
      const result = await this.#session.next((native) => this.#delivery.receive(native));
      if (result.done) this.#rest.begin();
      this.#loan = result.value?.loan;
      return result.done ? result : { done: false, value: result.value.batch as Batch<F> };
    } catch (thrown) {
      // After a timeout the work that is under way is still awaited.
      if (thrown instanceof BatchlineError && !["TIMEOUT", "CLOSED"].includes(thrown.code)) this.#rest.begin();
      throw thrown;
    }
  }
}
