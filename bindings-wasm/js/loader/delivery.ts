// Turns the core's batches into the user's: copied, borrowed or collated.
import { BatchlineError, messageOf } from "../errors.js";
import type { BufferPool } from "../execute/buffer-pool.js";
import type { Session } from "../execute/session.js";
import type { NativeBatch } from "../generated/native.js";
import type { Engine, Failure } from "../runtime/engine.js";
import { sharedWorkersOf, readerOf } from "../runtime/instances.js";
import { builtin } from "../runtime/platform.js";
import { type Described, type Located, copyOpaque, locate, readSample } from "../runtime/samples.js";
import { inSlices, isSmall } from "../runtime/turns.js";
import { type Tensor, byteCount, tensorOver } from "../tensor.js";
import { Batch, type Fields } from "./batch.js";
import { type PartBuffers, join } from "./external.js";
import { Loan } from "./loans.js";
import type { CheckedOptions, FullDataLoaderOptions } from "./options.js";

/** The shape of a row in each external field, the handles of the parts' buffers, and which of their rows count. */
type External = [rows: [name: string, shape: number[]][], handles: number[], kept: Uint8Array];

/** The content lists the fields, or the samples if they are not stacked. */
type Description = [
  content: unknown[],
  indices: Float64Array,
  valid: number,
  epoch: number,
  skipped: Failure[],
  external?: External,
];

/** A batch for the user, and its loan if it is borrowed. */
export interface Received {
  batch: Batch<unknown>;
  loan?: Loan;
}

export class Delivery {
  readonly #bufferPool: BufferPool;
  readonly #engine: Engine;
  readonly #options: FullDataLoaderOptions;
  readonly #collate: CheckedOptions["collate"];
  /** Whether an isolated worker does large copies. That spares a page, and costs Node a worker and the trip to it. */
  readonly #copiesElsewhere: boolean;
  /** For each field, the first sizes that it has had: those of a full batch and a short one, if its shape is fixed. */
  readonly #usualSizes = new Map<string, number[]>();

  constructor(
    { engine, bufferPool, threads }: Session,
    options: FullDataLoaderOptions,
    collate: CheckedOptions["collate"],
  ) {
    this.#engine = engine;
    this.#options = options;
    this.#collate = collate;
    this.#copiesElsewhere = threads > 0 && !builtin;
    this.#bufferPool = bufferPool;
  }

  /** Takes over `native`. It is asynchronous only for `collate`, and to copy a large batch. */
  receive(native: NativeBatch): Received | Promise<Received> {
    const engine = this.#engine;
    const [content, indices, valid, epoch, failures, external] = engine.call(() => native.describe() as Description);
    const about = { indices, valid, epoch, skipped: failures.map((failure) => engine.errorOf(failure)) };
    const free = (): void => {
      engine.tidy(() => native.free());
    };
    if (this.#collate) {
      const samples = (content as (Described[] | number)[]).map((sample) => readSample(engine, sample));
      free();
      return this.#collated(samples).then((fields) => ({ batch: new Batch(fields, about) }));
    }
    const { borrow } = this.#options;
    const entries = (content as Described[]).map((field): [string, Located | string[]] => [field[0], locate(field)]);
    const fieldsOver = (place: (value: Located) => [ArrayBufferLike, number]): Fields =>
      Object.fromEntries(
        entries.map(([name, value]) => [
          name,
          Array.isArray(value) ? value : tensorOver(...place(value), value.dtype, value.shape),
        ]),
      );
    // Without shared memory, a view would be emptied whenever the instance's memory grew.
    if (borrow && engine.pool && !external) {
      const fields = fieldsOver(({ address }) => [engine.memory.buffer, address]);
      const tensors = Object.values(fields).filter((field): field is Tensor => "data" in field);
      return { batch: new Batch(fields, about), loan: new Loan(free, tensors) };
    }
    const externalFields = (external?.[0] ?? []).map(([name, row]) => {
      const value = entries.find(([other]) => other === name)?.[1] as Located;
      value.shape = [indices.length, ...row];
      return value;
    });
    const copied = entries.filter((entry): entry is [string, Located] => {
      return !Array.isArray(entry[1]) && !externalFields.includes(entry[1]);
    });
    const finish = (filled: ArrayBuffer[][]): Received => {
      const [values, buffers] = [[...copied.map(([, value]) => value), ...externalFields], filled.flat()];
      const release = (): void => {
        this.#bufferPool.giveBack(buffers);
      };
      const fields = fieldsOver((value) => [buffers[values.indexOf(value)] as ArrayBuffer, 0]);
      return borrow
        ? { batch: new Batch(fields, about), loan: new Loan(release) }
        : { batch: new Batch(fields, about, release) };
    };
    let filled: (ArrayBuffer[] | Promise<ArrayBuffer[]>)[] = [];
    try {
      filled = [this.#copy(copied), external ? this.#join(external, externalFields) : []];
      if (filled.every((each) => Array.isArray(each))) return finish(filled);
      return Promise.all(filled.map((each) => Promise.resolve(each)))
        .then(finish)
        .finally(free);
    } finally {
      if (filled.every((each) => Array.isArray(each))) free();
    }
  }

  #bufferFor(name: string, bytes: number): ArrayBuffer {
    const sizes = this.#usualSizes.get(name) ?? [];
    if (sizes.length < 2 && !sizes.includes(bytes)) this.#usualSizes.set(name, [...sizes, bytes]);
    return sizes.length < 2 || sizes.includes(bytes)
      ? this.#bufferPool.take(bytes)
      : this.#bufferPool.takeAtLeast(bytes);
  }

  #join([, handles, kept]: External, tensors: Located[]): ArrayBuffer[] | Promise<ArrayBuffer[]> {
    const parts = handles.map((handle) => this.#engine.held(handle) as PartBuffers);
    const sizes = tensors.map(({ dtype, shape }) => byteCount(dtype, shape));
    return join(parts, kept, sizes, this.#bufferPool, readerOf(this.#engine));
  }

  #copy(fields: [name: string, Located][]): ArrayBuffer[] | Promise<ArrayBuffer[]> {
    const [engine, tensors] = [this.#engine, fields.map(([, tensor]) => tensor)];
    const addresses = tensors.map(({ address }) => address);
    const targets = fields.map(([name, { bytes }]) => this.#bufferFor(name, bytes));
    const copy = (at: number, start: number, end: number): void => {
      new Uint8Array(targets[at] as ArrayBuffer, start).set(
        engine.bytes((addresses[at] as number) + start, end - start),
      );
    };
    if (isSmall(tensors.reduce((sum, { bytes }) => sum + bytes, 0))) {
      for (const [at, { bytes }] of tensors.entries()) copy(at, 0, bytes);
      return targets;
    }
    if (this.#copiesElsewhere) {
      const source = engine.memory.buffer;
      const copies = targets.map((target, at) => ({
        source,
        from: addresses[at] as number,
        target,
        to: 0,
        bytes: (tensors[at] as Located).bytes,
      }));
      return sharedWorkersOf(engine).ask(0, { kind: "copy", copies, buffers: targets }, targets);
    }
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
