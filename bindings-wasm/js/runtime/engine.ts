// One instance of the WebAssembly module, and the guard around every call into it.
import { BatchlineError, type ErrorCode, messageOf } from "../errors.js";
import type * as native from "../generated/native.js";
import { bind as bindPlain } from "../generated/plain.js";
import { bind as bindThreads } from "../generated/threads.js";
import { type ArrayTypes, viewsOf } from "../tensor.js";

export type Native = typeof native;

/** An error as the core throws it. */
export interface Failure {
  failure: ErrorCode;
  message: string;
  index?: number;
  file?: string;
  /** A handle. */
  cause?: number;
}

/** The workers that share an instance's memory. */
export interface WorkerPool {
  /** For wasm-bindgen's glue. */
  readonly startWorkers: unknown;
  /** Resolves once `count` workers serve. */
  grow(count: number): Promise<void>;
  /** In Node, idle workers let the process exit. They do not while `wait` is pending. */
  keepAlive(wait: Promise<void>): Promise<void>;
  terminate(): void;
}

export class Engine {
  readonly build: { module: WebAssembly.Module; shared: boolean };
  readonly native: Native;
  readonly memory: WebAssembly.Memory;
  /** Absent in the plain build, and within an isolated worker. */
  readonly pool: WorkerPool | undefined;
  readonly builder: native.SampleBuilder;
  /** Told when the instance is poisoned. A loader is here only while it waits. */
  readonly waiters = new Set<() => void>();
  readonly #poisonWord: Int32Array | undefined;
  #poison: BatchlineError | undefined;
  readonly #handles = new Map<number, unknown>();
  #lastHandle = 0;
  #heap: ArrayTypes | undefined;

  constructor(build: Engine["build"], makePool?: (engine: Engine) => WorkerPool) {
    const { module, shared } = (this.build = build);
    this.pool = makePool?.(this);
    this.native = (shared ? bindThreads : bindPlain)(this.pool?.startWorkers, registryFor(this));
    this.memory = (this.native.initSync({ module }) as { memory: WebAssembly.Memory }).memory;
    this.#poisonWord = shared ? this.word(this.native.poisonAddress()) : undefined;
    this.native.reportPanics();
    this.builder = new this.native.SampleBuilder();
  }

  /** A worker that traps sets the word at once. Its message, which says why, comes later. */
  get isPoisoned(): boolean {
    return this.#poison !== undefined || (this.#poisonWord !== undefined && Atomics.load(this.#poisonWord, 0) !== 0);
  }

  /** A trap may leave a lock held, so nothing enters this instance again. */
  poison(reason: string, cause?: unknown): BatchlineError {
    if (!this.#poison) {
      const message = `${reason}. This loader cannot go on: make a new one, and restore your last checkpoint`;
      this.#poison = new BatchlineError("CRASHED", message, cause === undefined ? {} : { cause });
      if (this.#poisonWord) Atomics.store(this.#poisonWord, 0, 1);
      this.pool?.terminate();
      this.#handles.clear();
      for (const wake of this.waiters) wake();
    }
    return this.#poison;
  }

  /** Runs `body`, which calls into the instance and runs none of the user's code. */
  call<T>(body: (native: Native) => T): T {
    if (this.isPoisoned) throw this.poison("a worker crashed");
    try {
      return body(this.native);
    } catch (thrown) {
      if (thrown instanceof BatchlineError) throw thrown;
      if (typeof thrown === "object" && thrown !== null && "failure" in thrown) throw this.errorOf(thrown as Failure);
      throw this.poison(`batchline's WebAssembly crashed (${messageOf(thrown)})`, thrown);
    }
  }

  /** As `call`, for clean-ups, which a poisoned instance does not need. */
  tidy(body: () => void): void {
    if (!this.isPoisoned) this.call(body);
  }

  errorOf({ failure, message, index, file, cause }: Failure): BatchlineError {
    return new BatchlineError(failure, message, {
      index,
      file,
      ...(cause !== undefined && { cause: this.held(cause) }),
    });
  }

  /** A view that lasts until the next call, which may grow the memory. */
  bytes(address: number, length: number): Uint8Array {
    return new Uint8Array(this.memory.buffer, address, length);
  }

  /** The memory as elements of each type, at least up to the address `end`. It lasts as `bytes` does. */
  heap(end: number): ArrayTypes {
    // When the memory grows, an older view is too short if it is shared, and empty if it is not.
    return this.#heap && end < this.#heap.uint8.length ? this.#heap : (this.#heap = viewsOf(this.memory.buffer));
  }

  word(address: number): Int32Array {
    return new Int32Array(this.memory.buffer, address, 1);
  }

  /** A number by which the core can carry `value`. */
  hold(value: unknown): number {
    this.#lastHandle = (this.#lastHandle + 1) >>> 0;
    this.#handles.set(this.#lastHandle, value);
    return this.#lastHandle;
  }

  held(handle: number): unknown {
    return this.#handles.get(handle);
  }

  /** Forgets the values that the core has let go of. */
  sweep(): void {
    if (this.#handles.size === 0) return;
    this.tidy(() => {
      for (const handle of this.native.takeDropped()) this.#handles.delete(handle);
    });
  }
}

/** The glue's finalizers free memory, and so must not enter a poisoned instance either. */
function registryFor(engine: Engine): unknown {
  return class extends FinalizationRegistry<number> {
    constructor(free: (address: number) => void) {
      super((address) => {
        engine.tidy(() => free(address));
        engine.sweep();
      });
    }
  };
}
