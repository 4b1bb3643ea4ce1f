// Turns the core's batches into the user's: copied, borrowed or collated.
import { BatchlineError, messageOf } from "../errors.js";
import type { NativeBatch } from "../generated/native.js";
import type { Engine, Failure } from "../runtime/engine.js";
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
  /** Released memory, newest last. */
  #spare: ArrayBuffer[] = [];
  #spareBytes = 0;
  #endLoan: (() => void) | undefined;
  #closed = false;

  constructor(engine: Engine, options: FullDataLoaderOptions, collate: CheckedOptions["collate"]) {
    this.#engine = engine;
    this.#options = options;
    this.#collate = collate;
  }

  /** Takes back the batch that is borrowed. */
  endLoan(): void {
    this.#endLoan?.();
    this.#endLoan = undefined;
  }

  close(): void {
    [this.#spare, this.#endLoan, this.#closed] = [[], undefined, true];
  }

  /** Takes over `native`. It is asynchronous only for `collate`, and to copy a large batch in slices. */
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
    const copies: [Located, ArrayBuffer][] = [];
    const fields = fieldsOver((value) => {
      const buffer = this.#allocate(value.bytes);
      copies.push([value, buffer]);
      return [buffer, 0];
    });
    const buffers = copies.map(([, buffer]) => buffer);
    const release = (): void => {
      this.#reuse(buffers);
    };
    const finish = (): Batch<unknown> => {
      free();
      if (borrow) this.#endLoan = release;
      return new Batch(fields, about, borrow ? undefined : release);
    };
    const copy = ([{ address }, buffer]: [Located, ArrayBuffer], start: number, end: number): void => {
      new Uint8Array(buffer, start).set(engine.bytes(address + start, end - start));
    };
    if (isSmall(buffers.reduce((sum, buffer) => sum + buffer.byteLength, 0))) {
      for (const each of copies) copy(each, 0, each[0].bytes);
      return finish();
    }
    return (async () => {
      for (const each of copies) await inSlices(each[0].bytes, copy.bind(null, each));
      return finish();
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
