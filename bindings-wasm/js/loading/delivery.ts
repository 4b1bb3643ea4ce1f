// Turns the core's batches into the user's: copied, borrowed or collated.
import { BatchlineError, messageOf } from "../errors.js";
import type { NativeBatch } from "../generated/native.js";
import type { Engine, Failure } from "../runtime/engine.js";
import { helpersOf } from "../runtime/instances.js";
import { type Described, type Located, copyOpaque, locate, readSample } from "../runtime/samples.js";
import { inSlices, isSmall } from "../runtime/turns.js";
import { tensorOver } from "../tensor.js";
import { Batch, type Fields } from "./batch.js";
import type { CheckedOptions, FullDataLoaderOptions } from "./options.js";
import { Spares } from "./spares.js";

type Description = [content: unknown[], indices: Float64Array, valid: number, epoch: number, skipped: Failure[]];

/** The last borrowed batch of a closed loader, kept for as long as any of its arrays is. */
const lenders = new WeakMap<object, NativeBatch>();

export class Delivery {
  readonly spares: Spares;
  readonly #engine: Engine;
  readonly #options: FullDataLoaderOptions;
  readonly #collate: CheckedOptions["collate"];
  readonly #hasThreads: boolean;
  #endLoan: (() => void) | undefined;

  constructor(engine: Engine, options: FullDataLoaderOptions, collate: CheckedOptions["collate"], hasThreads: boolean) {
    this.#engine = engine;
    this.#options = options;
    this.#collate = collate;
    this.#hasThreads = hasThreads;
    this.spares = new Spares(options.memoryLimit, hasThreads ? helpersOf(engine) : undefined);
  }

  /** Takes back the batch that is borrowed. */
  endLoan(): void {
    this.#endLoan?.();
    this.#endLoan = undefined;
  }

  close(): void {
    this.#endLoan = undefined;
    this.spares.close();
  }

  /** Takes over `native`. It is asynchronous only for `collate`, and to copy a large batch. */
  receive(native: NativeBatch): Batch<unknown> | Promise<Batch<unknown>> {
    const engine = this.#engine;
    const [content, indices, valid, epoch, failures] = engine.call(() => native.describe() as Description);
    const about = { indices, valid, epoch, skipped: failures.map((failure) => engine.errorOf(failure)) };
    const free = (): void => {
      engine.tidy(() => native.free());
    };
    if (this.#collate) {
      const samples = (content as (Described[] | number)[]).map((sample) => readSample(engine, sample));
      free();
      return this.#collated(samples).then((fields) => new Batch(fields, about));
    }
    const { borrow } = this.#options;
    const entries = (content as Described[]).map((field) => [field[0], locate(field)] as const);
    const fieldsOver = (place: (value: Located) => [ArrayBufferLike, number]): Fields =>
      Object.fromEntries(
        entries.map(([name, value]) => [
          name,
          Array.isArray(value) ? value : tensorOver(...place(value), value.dtype, value.shape),
        ]),
      );
    // Without shared memory, a view would be emptied whenever the instance's memory grew.
    if (borrow && engine.pool) {
      const fields = fieldsOver(({ address }) => [engine.memory.buffer, address]);
      for (const field of Object.values(fields)) if ("data" in field) lenders.set(field.data, native);
      this.#endLoan = free;
      return new Batch(fields, about);
    }
    const tensors = entries.flatMap(([, value]) => (Array.isArray(value) ? [] : [value]));
    const finish = (buffers: ArrayBuffer[]): Batch<unknown> => {
      const release = (): void => {
        this.spares.giveBack(buffers);
      };
      free();
      if (borrow) this.#endLoan = release;
      let next = 0;
      return new Batch(
        fieldsOver(() => [buffers[next++] as ArrayBuffer, 0]),
        about,
        borrow ? undefined : release,
      );
    };
    const filled = this.#copy(tensors);
    return Array.isArray(filled) ? finish(filled) : filled.then(finish);
  }

  #copy(tensors: Located[]): ArrayBuffer[] | Promise<ArrayBuffer[]> {
    const engine = this.#engine;
    const [addresses, targets] = [
      tensors.map(({ address }) => address),
      tensors.map(({ bytes }) => this.spares.take(bytes)),
    ];
    const copy = (at: number, start: number, end: number): void => {
      new Uint8Array(targets[at] as ArrayBuffer, start).set(
        engine.bytes((addresses[at] as number) + start, end - start),
      );
    };
    if (isSmall(tensors.reduce((sum, { bytes }) => sum + bytes, 0))) {
      for (const [at, { bytes }] of tensors.entries()) copy(at, 0, bytes);
      return targets;
    }
    if (this.#hasThreads)
      return helpersOf(engine).ask(0, { kind: "copy", memory: engine.memory.buffer, addresses, targets }, targets);
    return (async () => {
      for (const [at, { bytes }] of tensors.entries()) await inSlices(bytes, copy.bind(null, at));
      return targets;
    })();
  }

  async #collated(samples: unknown[]): Promise<unknown> {
    if (samples.length === 0) return {};
    try {
      return await this.#collate?.(this.#options.repeats > 1 ? samples.map((sample) => copyOpaque(sample)) : samples);
    } catch (cause) {
      throw new BatchlineError("CALLBACK", `collate failed: ${messageOf(cause)}`, { cause });
    }
  }
}
