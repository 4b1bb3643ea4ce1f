// Runs one of the scheduler's tasks on the caller's thread, and calls the user's closures for it.
import { isPromise, refuse } from "../checks.js";
import type { Stage } from "../data/dataset.js";
import type { ChunkedSource, Context, IndexedSource, StatefulSource } from "../data/types.js";
import type { NativeTask } from "../generated/native.js";
import { sharedController } from "../runtime/aborting.js";
import { converting, entriesOf, readDraft, writeError, writeFields, writeOpaque } from "../runtime/samples.js";
import { nextTurn, turnIsOver } from "../runtime/turns.js";
import { CallContext } from "./context.js";
import { type Read, type Supplies, fetchBytes, sendParcel } from "./errands.js";

/** One source, if it is a closure, and the closures that follow it, each with its place. */
export interface Branch {
  source: unknown;
  stages: (readonly [place: number, stage: Stage])[];
  /** Stands in for the source's `get`. It takes the index, the seed, the epoch and the position. */
  remote?: (row: number[]) => Promise<unknown>;
}

/** What the tasks of one loader share. */
export interface Workplace extends Supplies {
  readonly branches: readonly Branch[];
  /** False leaves samples as they are, for `collate`. */
  readonly stack: boolean;
  /** Tasks that are waiting for the next turn. No other is begun before them. */
  paused: number;
  /** Whether a closure has returned a promise, or bytes have been fetched. */
  awaits: boolean;
}

type Work =
  | { kind: "start"; epoch: number; state: Uint8Array | undefined; reset: boolean; snapshot: boolean }
  | { kind: "pull"; stream: number[]; size: number; snapshot: boolean }
  | { kind: "send" }
  | { kind: "load"; stream: number[] }
  | { kind: "fetch"; reads: Read[] }
  /** Each row is four numbers: its place in the task, its position, its branch, and its index in that. */
  | { kind: "rows"; seed: number; epoch: number; rows: Float64Array };

export class Task {
  readonly #place: Workplace;
  /** Absent once the task is finished or abandoned. */
  #native: NativeTask | undefined;
  #controller: AbortController | undefined;
  #cancelled = false;

  constructor(place: Workplace, native: NativeTask) {
    this.#place = place;
    this.#native = native;
  }

  /** Aborts the signal if the loader has left the task's epoch. */
  review(): void {
    this.#use((native) => (this.#cancelled ||= native.isCancelled()));
    if (this.#cancelled) this.#controller?.abort();
  }

  /** Leaves any pending promises to themselves. */
  abandon(): void {
    const native = this.#native;
    [this.#native, this.#cancelled] = [undefined, true];
    this.#place.engine.tidy(() => native?.free());
    this.#controller?.abort();
  }

  /** Hands the task back when it is done. With synchronous closures, that is before it returns. */
  async run(): Promise<void> {
    const work = this.#use((native) => native.describe() as Work) as Work;
    let ended = false;
    if (work.kind === "rows" || work.kind === "fetch") {
      const pending: PromiseLike<unknown>[] = [];
      const count = work.kind === "rows" ? work.rows.length / 4 : work.reads.length;
      for (let at = 0; at < count && !this.#cancelled; at++) {
        const making = work.kind === "rows" ? this.#makeRow(work, 4 * at) : this.#read(work, at);
        if (making) pending.push(making);
        if (turnIsOver()) await this.#pause();
      }
      if (pending.length > 0) await Promise.all(pending);
    } else if (work.kind === "send") {
      this.#place.awaits = true;
      await sendParcel(this.#place, this.#use);
    } else {
      try {
        ended = await (work.kind === "start" ? this.#start(work) : this.#take(work));
      } catch (thrown) {
        this.#push(thrown, true);
      }
      if (work.kind !== "load" && work.snapshot && !this.#cancelled) await this.#saveState();
    }
    this.#use((native) => {
      this.#native = undefined;
      native.finish(ended);
    });
  }

  readonly #use = <T>(body: (native: NativeTask) => T): T | undefined => {
    const native = this.#native;
    return native && this.#place.engine.call(() => body(native));
  };

  async #pause(): Promise<void> {
    this.#place.paused += 1;
    await nextTurn();
    this.#place.paused -= 1;
  }

  get #source(): unknown {
    return this.#place.branches[0]?.source;
  }

  #context(stream: number[]): Context {
    return new CallContext(this.#place.engine, stream, () => this.#signal());
  }

  #signal(): AbortSignal {
    if (!this.#controller) {
      // Every sample of a batch may listen.
      this.#controller = sharedController();
      if (this.#cancelled) this.#controller.abort();
    }
    return this.#controller.signal;
  }

  /** Puts a sample in the draft, or the error that comes of it. */
  #write(sample: unknown, failed: boolean, opaque: boolean): void {
    const { engine } = this.#place;
    try {
      if (failed) throw sample;
      converting(() => {
        if (opaque) writeOpaque(engine, sample);
        else writeFields(engine, entriesOf(sample));
      });
    } catch (thrown) {
      writeError(engine, thrown);
    }
  }

  /** Gives a promise only if a closure does. */
  #makeRow({ seed, epoch, rows }: Work & { kind: "rows" }, at: number): PromiseLike<unknown> | undefined {
    const { engine, branches, stack } = this.#place;
    const [row, position, index] = [rows[at] as number, rows[at + 1] as number, rows[at + 3] as number];
    const { source, stages, remote } = branches[rows[at + 2] as number] as Branch;
    const begun = this.#use((native) => native.takeRow(row, engine.draft));
    const put = (sample: unknown, failed: boolean): undefined => {
      if (!this.#native) return;
      if (failed || !begun || stages.length > 0) this.#write(sample, failed, !stack);
      this.#use((native) => native.putRow(row, engine.draft));
    };
    const goOn = (from: number, input: () => unknown): PromiseLike<unknown> | undefined => {
      let sample: unknown;
      try {
        sample = input();
        for (let next = from; ; next++) {
          if (isPromise(sample)) {
            this.#place.awaits = true;
            const fail = (thrown: unknown): undefined => put(thrown, true);
            return Promise.resolve(sample).then(
              (value) => (this.#cancelled ? undefined : goOn(next, () => value)),
              fail,
            );
          }
          const [place, stage] = stages[next] ?? [];
          if (!stage) break;
          const stream = [seed, epoch, position, place as number];
          sample = stage(sample, this.#context(stream), engine, stream);
        }
      } catch (thrown) {
        return put(thrown, true);
      }
      return put(sample, false);
    };
    if (begun) return stages.length > 0 ? goOn(0, () => readDraft(engine)) : put(undefined, false);
    if (remote) return goOn(0, () => remote([index, seed, epoch, position]));
    return goOn(0, () => (source as IndexedSource).get(index, this.#context([seed, epoch, position, 0])));
  }

  #read({ reads }: Work & { kind: "fetch" }, at: number): Promise<void> | undefined {
    this.#place.awaits = true;
    return fetchBytes(this.#place, this.#use, at, reads[at] as Read, this.#signal());
  }

  #push(sample: unknown, failed: boolean): void {
    if (!this.#native) return;
    const { engine, branches, stack } = this.#place;
    this.#write(sample, failed, !stack || (branches[0] as Branch).stages.length > 0);
    this.#use((native) => native.push(engine.draft));
  }

  async #start({ state, reset, epoch }: Work & { kind: "start" }): Promise<boolean> {
    const source = this.#source as StatefulSource;
    if (state) await source.load?.(state);
    if (reset) await source.reset?.(epoch);
    return false;
  }

  /** Gets a stream's batch or a unit, and says whether the stream has ended. */
  async #take(work: Work & { kind: "pull" | "load" }): Promise<boolean> {
    const context = this.#context(work.stream);
    let samples: unknown =
      work.kind === "pull"
        ? (this.#source as StatefulSource).getBatch(work.size, context)
        : (this.#source as ChunkedSource).load(work.stream[2] as number, context);
    if (isPromise(samples)) {
      this.#place.awaits = true;
      samples = await samples;
    }
    if (samples === null && work.kind === "pull") return true;
    if (!Array.isArray(samples)) {
      const [name, end] = work.kind === "pull" ? ["getBatch", ", or null at the end"] : ["load", ""];
      return converting(() => refuse(`the result of ${name}`, samples, `a list of samples${end}`, "INVALID_DATA"));
    }
    for (const sample of samples) {
      if (this.#cancelled) break;
      this.#push(sample, false);
      // Another call of a stream could reuse the arrays of this one, so only a unit gives way.
      if (work.kind === "load" && turnIsOver()) await this.#pause();
    }
    return false;
  }

  async #saveState(): Promise<void> {
    const { engine } = this.#place;
    let state: unknown;
    try {
      state = await (this.#source as StatefulSource).save?.();
      if (!(state instanceof Uint8Array)) {
        converting(() => refuse("the result of save", state, "a Uint8Array", "INVALID_DATA"));
      }
      this.#use(() => engine.draft.clear());
    } catch (thrown) {
      state = new Uint8Array();
      writeError(engine, thrown);
    }
    this.#use((native) => native.keepState(state as Uint8Array, engine.draft));
  }
}
