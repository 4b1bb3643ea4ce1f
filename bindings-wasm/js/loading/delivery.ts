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

const MOST_SPARE_BUFFERS = 64;

type Description = [content: unknown[], indices: Float64Array, valid: number, epoch: number, skipped: Failure[]];

/** The last borrowed batch of a closed loader, kept for as long as any of its arrays is. */
const lenders = new WeakMap<object, NativeBatch>();

export class Delivery {
  /** The times that a batch needed a fresh `ArrayBuffer`. */
  allocations = 0;
  readonly #engine: Engine;
  readonly #options: FullDataLoaderOptions;
  readonly #collate: CheckedOptions["collate"];
  readonly #hasThreads: boolean;
  /** Released memory, newest last. */
  #spare: ArrayBuffer[] = [];
  #spareBytes = 0;
  #endLoan: (() => void) | undefined;
  #closed = false;

  constructor(engine: Engine, options: FullDataLoaderOptions, collate: CheckedOptions["collate"], hasThreads: boolean) {
    this.#engine = engine;
    this.#options = options;
    this.#collate = collate;
    this.#hasThreads = hasThreads;
  }

  /** Takes back the batch that is borrowed. */
  endLoan(): void {
    this.#endLoan?.();
    this.#endLoan = undefined;
  }

  close(): void {
    [this.#spare, this.#endLoan, this.#closed] = [[], undefined, true];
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
        this.#reuse(buffers);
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
      tensors.map(({ bytes }) => this.#allocate(bytes)),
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

  /** Exactly `bytes`, so that a field's `data.buffer` holds that field and nothing else. */
  #allocate(bytes: number): ArrayBuffer {
    const at = this.#spare.findLastIndex((buffer) => buffer.byteLength === bytes);
    if (at >= 0) {
      this.#spareBytes -= bytes;
      return this.#spare.splice(at, 1)[0] as ArrayBuffer;
    }
    this.allocations += 1;
    try {
      return new ArrayBuffer(bytes);
    } catch (cause) {
      throw new BatchlineError("MEMORY", `out of memory while asking for ${String(bytes)} bytes`, { cause });
    }
  }

  #reuse(buffers: ArrayBuffer[]): void {
    // One that the user has transferred elsewhere is empty already.
    const transfer = buffers.filter((buffer) => buffer.byteLength > 0);
    for (const buffer of structuredClone(transfer, { transfer })) {
      if (this.#closed) return;
      this.#spare.push(buffer);
      this.#spareBytes += buffer.byteLength;
    }
    while (this.#spare.length > MOST_SPARE_BUFFERS || this.#spareBytes > this.#options.memoryLimit) {
      this.#spareBytes -= this.#spare.shift()?.byteLength ?? this.#spareBytes;
    }
  }
}
