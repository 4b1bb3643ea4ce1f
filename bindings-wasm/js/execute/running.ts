// A task while it runs on the caller's thread: its place in the core, its signal, and what it has been given so far.
import type { NativeTask } from "../generated/native.js";
import { sharedController } from "../runtime/aborting.js";
import { ColumnWriter } from "../runtime/columns.js";
import { type Described, type Needs, randomOf, refusal, writeError } from "../runtime/samples.js";
import { SampleWriter } from "../runtime/writing.js";
import type { Branch } from "./branches.js";
import type { Precedence } from "./precedence.js";
import type { Supplies } from "./transfers.js";

/** What the tasks of one loader share. */
export interface Shared extends Supplies {
  readonly branches: readonly Branch[];
  readonly precedence: Precedence;
  /** Resolves when a task whose turn is over may go on. No other is begun before that. */
  readonly pause: () => Promise<void>;
  /** Whether a closure has returned a promise, or bytes have been fetched. */
  awaits: boolean;
}

export class RunningTask {
  readonly shared: Shared;
  /** Set once the loader has left the task's epoch, or has closed. */
  isCancelled = false;
  /** Absent once the task is finished or abandoned. */
  #native: NativeTask | undefined;
  readonly #writer: SampleWriter;
  /** It is `null` where the core has been asked for the batch's fields, and has none to write into. */
  #columns: ColumnWriter | null | undefined;
  #controller: AbortController | undefined;

  constructor(shared: Shared, native: NativeTask) {
    this.shared = shared;
    this.#native = native;
    this.#writer = new SampleWriter(shared.engine, this.#target);
  }

  /** Aborts the signal if the loader has left the task's epoch. */
  review(): void {
    this.use((native) => (this.isCancelled ||= native.isCancelled()));
    if (this.isCancelled) this.#controller?.abort();
  }

  /** Leaves any pending promises to themselves. */
  abandon(): void {
    const native = this.#native;
    [this.#native, this.isCancelled] = [undefined, true];
    this.shared.engine.tidy(() => native?.free());
    this.#controller?.abort();
  }

  /** Hands the task back. `ended` says that a stream gave its end in place of samples. */
  finish(ended: boolean): void {
    this.flush();
    this.use((native) => {
      this.#native = undefined;
      native.finish(ended);
    });
  }

  readonly use = <T>(body: (native: NativeTask) => T): T | undefined => {
    const native = this.#native;
    return native && this.shared.engine.call(() => body(native));
  };

  readonly #target = (): NativeTask | undefined => this.#native;
  readonly #instance = (): Shared["engine"] => this.shared.engine;

  get signal(): AbortSignal {
    if (!this.#controller) {
      // Every sample of a batch may listen.
      this.#controller = sharedController();
      if (this.isCancelled) this.#controller.abort();
    }
    return this.#controller.signal;
  }

  /** A context's `random`. `stream` is the seed, the epoch or a stream's pass, and what else names its numbers. */
  random(stream: number[] | undefined): () => number {
    return randomOf(this.#instance, stream);
  }

  /** A timeout names the first row that the core has not been given, so it is given all that are ready before any wait. */
  pause(): Promise<void> {
    this.flush();
    return this.shared.pause();
  }

  flush(): void {
    this.#writer.flush();
    this.#columns?.flush();
  }

  /** Puts what was thrown in the place of `row`, or with none, of all that the task was to give. */
  fail(thrown: unknown, row?: number): undefined {
    if (!this.#native) return;
    const { engine } = this.shared;
    writeError(engine, thrown);
    this.use((native) => (row === undefined ? native.fail(engine.builder) : native.failRow(row, engine.builder)));
  }

  /** Writes a sample that goes on with the follower `next`, or the error that comes of it. A chunk's or a stream's has no `row`. */
  write(sample: unknown, branch: Branch, next: number, row?: number): undefined {
    if (!this.#native) return;
    const isForBatch = row !== undefined && next === branch.followers.length;
    try {
      if (isForBatch && this.#columns?.write(sample, row)) return;
      this.#writer.write(sample, branch.needs[next] as Needs, row, next);
    } catch (thrown) {
      return this.fail(refusal(thrown), row);
    }
    if (!isForBatch || this.#columns !== undefined) return;
    // The first sample shows the core what the batch looks like.
    this.#writer.flush();
    const described = this.use((native) => native.columns() as Described[] | undefined);
    this.#columns = described ? new ColumnWriter(this.shared.engine, described, this.#target) : null;
  }
}
