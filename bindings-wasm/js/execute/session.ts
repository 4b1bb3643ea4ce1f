// Drives one of the core's loaders from the event loop: asks for batches, runs the caller's tasks, and waits.
import type { Mode } from "../contracts.js";
import { BatchlineError } from "../errors.js";
import type { NativeBatch, NativeLoader, NativeOptions } from "../generated/native.js";
import type { Engine } from "../runtime/engine.js";
import { sharedWorkersOf, readerOf } from "../runtime/instances.js";
import type { IsolatedWorkers } from "../runtime/isolated.js";
import { builtin } from "../runtime/platform.js";
import { beginTurn, nextTurn, turnIsOver } from "../runtime/turns.js";
import { type Branch, type Loadable, branchesOf } from "./branches.js";
import { BufferPool } from "./buffer-pool.js";
import { Precedence } from "./precedence.js";
import { RunningTask, type Shared } from "./running.js";
import { run } from "./tasks.js";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A batch that is being copied or collated. It has its outcome once that is over. */
interface Handover<T = unknown> {
  outcome?: { value: T } | { thrown: unknown };
}

export interface Settings {
  /** The session takes it over. */
  options: NativeOptions;
  /** False delivers samples one by one. */
  stack: boolean;
  /** Whether workers, if it has any, share no memory with it. */
  isolated: boolean;
  /** It is 0 where no worker may run. */
  cores: number;
}

let lastId = 0;

export class Session {
  readonly engine: Engine;
  /** The workers that serve this loader. */
  readonly threads: number;
  /** The workers with memory of their own that serve it in their place. */
  readonly isolatedWorkers: number;
  /** The workers of its modules, which end with it. */
  readonly moduleWorkers: IsolatedWorkers[] = [];
  readonly branches: Branch[];
  readonly bufferPool: BufferPool;
  readonly #native: NativeLoader;
  readonly #shared: Shared;
  readonly #precedence: Precedence;
  readonly #usesCaller: boolean;
  /** Changes when a worker has news. */
  readonly #word: Int32Array | undefined;
  readonly #tasks = new Set<RunningTask>();
  #wake: (() => void) | undefined;
  /** It outlasts a timeout, so that the batch is not lost. */
  #handover: Handover | undefined;
  /** The tasks that are waiting for a later turn. */
  #paused = 0;
  #watching = false;
  #pumping = false;
  #closed: { reason: unknown } | undefined;

  constructor(engine: Engine, dataset: Loadable, { options, stack, isolated, cores }: Settings) {
    const mayStartWorkers = isolated && engine.call(() => options.workers()) !== 0;
    const entropy = crypto.getRandomValues(new BigUint64Array(1))[0] as bigint;
    this.engine = engine;
    this.#native = engine.call(
      (native) => new native.NativeLoader(dataset.on(engine), options, stack, isolated, cores, entropy),
    );
    this.isolatedWorkers = this.use((native) => native.isolatedWorkers());
    this.threads = this.use((native) => native.threads());
    const { memoryLimit } = this.use((native) => native.options() as { memoryLimit: number });
    this.bufferPool = new BufferPool(memoryLimit, this.threads > 0 ? sharedWorkersOf(engine) : undefined);
    this.branches = branchesOf(
      dataset,
      this.use((native): unknown => native.branches(stack)),
    );
    const description = { id: (lastId += 1), bytes: this.use((native) => native.description()) };
    const replica = this.use((native) => native.sends()) ? description.id : undefined;
    this.#precedence = new Precedence(engine, () => this.use((native) => native.isAwaited()), replica);
    this.#shared = {
      engine,
      branches: this.branches,
      precedence: this.#precedence,
      description,
      reader: !builtin && (this.threads > 0 || mayStartWorkers) ? readerOf(engine) : undefined,
      bufferPool: this.bufferPool,
      readings: dataset.parts.readings,
      streamed: new Set(),
      pause: () => this.#pause(),
      awaits: false,
    };
    this.#usesCaller = this.use((native) => native.usesCaller());
    this.#word = this.threads > 0 ? engine.word(this.use((native) => native.signalAddress())) : undefined;
  }

  get mode(): Mode {
    return this.threads > 0 ? "threads" : this.isolatedWorkers > 0 ? "workers" : "inline";
  }

  use<T>(body: (native: NativeLoader) => T): T {
    return this.engine.call(() => body(this.#native));
  }

  /** Makes a change that may leave running tasks unwanted. */
  seek(change: (native: NativeLoader) => void): void {
    this.throwIfClosed();
    this.use(change);
    this.#releaseFiles();
    if (this.#handover && !this.use((native) => native.isHandingOver())) this.#handover = undefined;
    for (const task of this.#tasks) task.review();
    this.engine.sweep();
    this.#wake?.();
  }

  throwIfClosed(): void {
    if (this.#closed) throw this.#closed.reason;
  }

  /**
   * What `receive` makes of the next batch. One call runs at a time. The batch counts as delivered only when this
   * resolves, and a promise from `receive` is awaited under the loader's timeout and until it closes.
   */
  async next<T>(receive: (batch: NativeBatch) => T | Promise<T>): Promise<IteratorResult<T, undefined>> {
    this.use((native) => native.ask());
    this.#precedence.asked();
    for (;;) {
      // Batches that are always ready would otherwise keep the consumer's loop among microtasks for ever.
      if (turnIsOver()) await this.#precedence.giveWay();
      this.throwIfClosed();
      if (!this.#handover?.outcome) {
        const seen = this.#word && Atomics.load(this.#word, 0);
        const answer = this.use((native) => native.poll());
        if (answer === null) return { done: true, value: undefined };
        if (typeof answer !== "number") this.#receive(answer, receive);
        else if (!this.#step()) await this.#wait(seen, answer);
      }
      const outcome = (this.#handover as Handover<T> | undefined)?.outcome;
      if (!outcome) continue;
      this.throwIfClosed();
      this.#handover = undefined;
      const failure = "thrown" in outcome ? ((outcome.thrown as Partial<BatchlineError>).code ?? "CRASHED") : undefined;
      this.use((native) => native.handOver(failure));
      if ("thrown" in outcome) throw outcome.thrown;
      this.#loadAhead();
      return { done: false, value: outcome.value };
    }
  }

  /** Gives up what was prefetched, and the workers of modules. The next batch that is asked for starts them again. */
  suspend(): void {
    if (this.#closed || this.#handover || this.#wake || this.engine.isPoisoned) return;
    this.seek((native) => native.suspend());
    this.bufferPool.empty();
    for (const workers of this.moduleWorkers) workers.terminate();
  }

  #releaseFiles(): void {
    for (const source of this.#shared.streamed) source.release?.();
    this.#shared.streamed.clear();
  }

  #receive<T>(batch: NativeBatch, receive: (batch: NativeBatch) => T | Promise<T>): void {
    const handover: Handover<T> = (this.#handover = {});
    const settle = (outcome: Handover<T>["outcome"]): void => {
      handover.outcome = outcome;
      this.#wake?.();
    };
    try {
      const result = receive(batch);
      if (!(result instanceof Promise)) return settle({ value: result });
      result.then(
        (value) => settle({ value }),
        (thrown: unknown) => settle({ thrown }),
      );
    } catch (thrown) {
      settle({ thrown });
    }
  }

  /** Sets the work for later batches going. */
  #loadAhead(): void {
    this.engine.sweep();
    if (this.threads > 0 && !this.#usesCaller) return;
    // A consumer that never awaits anything else still gains from calls that are out while it computes.
    if (this.#shared.awaits) while (!turnIsOver() && this.#step());
    this.#pumpSoon();
  }

  /** Cancels all work. `reason` is what later calls reject with. */
  close(reason: unknown = new BatchlineError("CLOSED", "the loader is closed")): void {
    if (this.#closed) return;
    [this.#closed, this.#handover] = [{ reason }, undefined];
    this.engine.tidy(() => this.#native.close());
    for (const task of this.#tasks) task.abandon();
    this.#tasks.clear();
    this.#precedence.close();
    this.bufferPool.close();
    this.#releaseFiles();
    for (const workers of this.moduleWorkers) workers.terminate();
    this.engine.sweep();
    this.#wake?.();
  }

  /** Begins one task on this thread, if there is one. */
  #step(): boolean {
    if (this.#closed || this.#paused > 0 || !this.use((native) => native.hasTask())) return false;
    const taken = this.use((native) => native.step());
    if (taken) {
      const task = new RunningTask(this.#shared, taken);
      this.#tasks.add(task);
      const done = (): void => {
        this.#tasks.delete(task);
        this.#stir();
      };
      run(task).then(done, (thrown: unknown) => {
        this.close(thrown);
      });
    }
    return true;
  }

  async #pause(): Promise<void> {
    this.#paused += 1;
    await this.#precedence.giveWay();
    this.#paused -= 1;
    this.#pumpSoon();
  }

  /** Something has changed: the consumer looks again if it waits, and else the background does. */
  #stir(): void {
    if (this.#wake) this.#wake();
    else if (this.#usesCaller) this.#pump();
  }

  #pumpSoon(delay?: Promise<void>): void {
    if (this.#pumping) return;
    this.#pumping = true;
    void (delay ?? nextTurn()).then(() => {
      this.#pumping = false;
      if (this.#wake) this.#wake();
      else this.#pump();
    });
  }

  /** Loads ahead while the consumer is away. */
  #pump(): void {
    let hasBegun = false;
    try {
      while (!this.#closed && this.#paused === 0) {
        const seen = this.#word && Atomics.load(this.#word, 0);
        if (turnIsOver()) return this.#pumpSoon();
        // Once it may begin, it has the rest of this turn.
        if (!hasBegun && this.use((native) => native.hasTask())) {
          const delay = this.#precedence.delay();
          if (delay) return this.#pumpSoon(delay);
          hasBegun = true;
        }
        // Read first: a worker that finishes after this changes the word, and one before it has left its task.
        const areBusy = this.use((native) => native.workersAreBusy());
        if (!this.#step() && (!areBusy || this.#watch(seen))) return;
      }
    } catch (thrown) {
      this.close(thrown);
    }
  }

  /** Has the workers' next news stir this session. False if some has come since the word held `seen`. */
  #watch(seen: number | undefined): boolean {
    if (!this.#word || this.#watching) return true;
    const waiting = Atomics.waitAsync(this.#word, 0, seen as number);
    if (!waiting.async) return false;
    this.#watching = true;
    void waiting.value.then(() => {
      this.#watching = false;
      beginTurn();
      this.#stir();
    });
    return true;
  }

  async #wait(seen: number | undefined, timeLeftMs: number): Promise<void> {
    if (!this.#watch(seen)) return;
    let wake = (): void => undefined;
    const woken = new Promise<void>((resolve) => {
      wake = () => {
        this.#wake = undefined;
        resolve();
      };
    });
    const timer =
      timeLeftMs < Infinity ? setTimeout(wake, Math.min(Math.ceil(timeLeftMs), LONGEST_TIMER_MS)) : undefined;
    this.engine.waiters.add((this.#wake = wake));
    await (this.#word ? this.engine.pool?.keepAlive(woken) : woken);
    this.engine.waiters.delete(wake);
    clearTimeout(timer);
  }
}
