// Turns the core's batches into the user's: copied, borrowed or collated.
import { BatchlineError, messageOf } from "../errors.js";
import type { BufferPool } from "../execute/buffer-pool.js";
import type { Session } from "../execute/session.js";
import type { NativeBatch } from "../generated/native.js";
import type { Engine, Failure } from "../runtime/engine.js";
import { sharedWorkersOf, readerOf } from "../runtime/instances.js";
import { builtin } from "../runtime/platform.js";
import {
  type Described,
  type Located,
  type LocatedField,
  copyOpaque,
  locateSamples,
  readSamples,
  recordOf,
} from "../runtime/samples.js";
import { inSlices, isSmall } from "../runtime/turns.js";
import { type Tensor, byteCount, tensorOver } from "../tensor.js";
import { Batch, type Fields } from "./batch.js";
import { type PartBuffers, join } from "./external.js";
import { Loan } from "./loans.js";
import type { CheckedOptions, FullDataLoaderOptions } from "./options.js";

/** The shape of a row in each external field, the handles of the parts' buffers, and which of their rows count. */
type External = [rows: [name: string, shape: number[]][], handles: number[], kept: Uint8Array];

/** A field of numbers. */
interface Dense extends LocatedField {
  value: Located;
}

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
    const about = engine.call(() => ({
      indices: native.indices(),
      valid: native.valid(),
      epoch: native.epoch(),
      skipped: (native.skipped() as Failure[] | undefined)?.map((failure) => engine.errorOf(failure)) ?? [],
    }));
    const free = (): void => {
      engine.tidy(() => native.free());
    };
    if (this.#collate) {
      const samples = readSamples(engine, native);
      free();
      return this.#collated(samples).then((fields) => ({ batch: new Batch(fields, about) }));
    }
    const { borrow } = this.#options;
    const external = engine.call(() => native.external() as External | undefined);
    const all = locateSamples(
      engine,
      engine.call(() => native.describe() as Described[]),
    )[0] as LocatedField[];
    const fieldsOver = (tensorOf: (field: Dense) => Tensor): Fields =>
      recordOf(all, (field) => (Array.isArray(field.value) ? field.value : tensorOf(field as Dense)));
    // Without shared memory, a view would be emptied whenever the instance's memory grew.
    if (borrow && engine.pool && !external) {
      const fields = fieldsOver(({ value }) =>
        tensorOver(engine.memory.buffer, value.address, value.dtype, value.shape),
      );
      const tensors = Object.values(fields).filter((field): field is Tensor => "data" in field);
      return { batch: new Batch(fields, about), loan: new Loan(free, tensors) };
    }
    const externalFields = (external?.[0] ?? []).map(([name, row]) => {
      const field = all.find((other) => other.name === name) as Dense;
      field.value.shape = [about.indices.length, ...row];
      return field;
    });
    const copied = all.filter(
      (field): field is Dense => !Array.isArray(field.value) && !externalFields.includes(field as Dense),
    );
    const finish = (copies: ArrayBuffer[], joined: ArrayBuffer[]): Received => {
      const release = (): void => {
        this.#bufferPool.giveBack([...copies, ...joined]);
      };
      const fields = fieldsOver((field) => {
        const buffer = copies[copied.indexOf(field)] ?? joined[externalFields.indexOf(field)];
        return tensorOver(buffer as ArrayBuffer, 0, field.value.dtype, field.value.shape);
      });
      return borrow
        ? { batch: new Batch(fields, about), loan: new Loan(release) }
        : { batch: new Batch(fields, about, release) };
    };
    let filling: Promise<Received> | undefined;
    try {
      const [copies, joined] = [this.#copy(copied), external ? this.#join(external, externalFields) : []];
      if (Array.isArray(copies) && Array.isArray(joined)) return finish(copies, joined);
      filling = Promise.all([copies, joined]).then((filled) => finish(...filled));
      return filling.finally(free);
    } finally {
      if (!filling) free();
    }
  }

  #bufferFor(name: string, bytes: number): ArrayBuffer {
    const sizes = this.#usualSizes.get(name) ?? [];
    if (sizes.length < 2 && !sizes.includes(bytes)) this.#usualSizes.set(name, [...sizes, bytes]);
    return sizes.length < 2 || sizes.includes(bytes)
      ? this.#bufferPool.take(bytes)
      : this.#bufferPool.takeAtLeast(bytes);
  }

  #join([, handles, kept]: External, fields: Dense[]): ArrayBuffer[] | Promise<ArrayBuffer[]> {
    const parts = handles.map((handle) => this.#engine.held(handle) as PartBuffers);
    const sizes = fields.map(({ value: { dtype, shape } }) => byteCount(dtype, shape));
    return join(parts, kept, sizes, this.#bufferPool, readerOf(this.#engine));
  }

  #copy(fields: Dense[]): ArrayBuffer[] | Promise<ArrayBuffer[]> {
    const [engine, tensors] = [this.#engine, fields.map(({ value }) => value)];
    const addresses = tensors.map(({ address }) => address);
    const targets = fields.map(({ name, value }) => this.#bufferFor(name, value.bytes));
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
