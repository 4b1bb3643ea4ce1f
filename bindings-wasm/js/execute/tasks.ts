// Runs one of the scheduler's tasks on the caller's thread, and calls the user's closures for it.
import { isPromise, refuse } from "../checks.js";
import type { ChunkedSource, Context, IndexedSource, StatefulSource } from "../contracts.js";
import type { NativeTask } from "../generated/native.js";
import { sharedController } from "../runtime/aborting.js";
import type { ModuleRow } from "../runtime/requests.js";
import { type Needs, converting, copyOpaque, takeSample, writeError, writeSample } from "../runtime/samples.js";
import { nextTurn, turnIsOver } from "../runtime/turns.js";
import { type Branch, type Stage, type UserCode, codeAt } from "./branches.js";
import { CallContext } from "./context.js";
import { type Read, type Supplies, fetchBytes, getFromModule, rethrow, sendHeavySteps } from "./transfers.js";

/** What the tasks of one loader share. */
export interface Shared extends Supplies {
  readonly branches: readonly Branch[];
  /** Tasks that are waiting for the next turn. No other is begun before them. */
  paused: number;
  /** Whether a closure has returned a promise, or bytes have been fetched. */
  awaits: boolean;
}

type Work =
  | { kind: "start"; epoch: number; state: Uint8Array | undefined; reset: boolean; snapshot: boolean }
  | { kind: "pull"; stream: number[]; epoch: number; size: number; snapshot: boolean }
  | { kind: "send" }
  | { kind: "load"; stream: number[]; epoch: number; branch: number }
  | { kind: "fetch"; reads: Read[] }
  /** "rows" calls closures on this thread, and "module" has a worker get the rows. */
  | { kind: "rows" | "module"; seed: number; epoch: number; rows: Float64Array };

type RowWork = Work & { kind: "rows" | "module" };

interface Row {
  /** Its number within the task. */
  row: number;
  position: number;
  branch: number;
  /** In its branch's source. */
  index: number;
  /** The follower that comes next, or -1 for the source. */
  next: number;
  /** It stands in the epoch's place in the row's randomness. */
  pass: number;
}

const NUMBERS_PER_ROW = 6;

function rowOf({ rows }: RowWork, at: number): Row {
  const number = (place: number): number => rows[NUMBERS_PER_ROW * at + place] as number;
  return { row: number(0), position: number(1), branch: number(2), index: number(3), next: number(4), pass: number(5) };
}

export class Task {
  readonly #shared: Shared;
  /** Absent once the task is finished or abandoned. */
  #native: NativeTask | undefined;
  #controller: AbortController | undefined;
  #cancelled = false;

  constructor(shared: Shared, native: NativeTask) {
    this.#shared = shared;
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
    this.#shared.engine.tidy(() => native?.free());
    this.#controller?.abort();
  }

  /** Hands the task back when it is done. With synchronous closures, that is before it returns. */
  async run(): Promise<void> {
    const work = this.#use((native) => native.describe() as Work) as Work;
    let ended = false;
    switch (work.kind) {
      case "rows":
      case "fetch": {
        const pending: PromiseLike<unknown>[] = [];
        const count = work.kind === "fetch" ? work.reads.length : work.rows.length / NUMBERS_PER_ROW;
        for (let at = 0; at < count && !this.#cancelled; at++) {
          const making = work.kind === "fetch" ? this.#read(work, at) : this.#makeRow(work, rowOf(work, at));
          if (making) pending.push(making);
          if (turnIsOver()) await this.#pause();
        }
        if (pending.length > 0) await Promise.all(pending);
        break;
      }
      case "module":
        this.#shared.awaits = true;
        await this.#getFromModule(work);
        break;
      case "send":
        this.#shared.awaits = true;
        await sendHeavySteps(this.#shared, this.#use);
        break;
      default:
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
    return native && this.#shared.engine.call(() => body(native));
  };

  async #pause(): Promise<void> {
    this.#shared.paused += 1;
    await nextTurn();
    this.#shared.paused -= 1;
  }

  #source(branch = 0): unknown {
    return this.#shared.branches[branch]?.source?.code;
  }

  #context(stream: number[] | undefined, epoch: number, index: number): Context {
    return new CallContext(this.#shared.engine, stream, epoch, index, () => this.#signal());
  }

  #signal(): AbortSignal {
    if (!this.#controller) {
      // Every sample of a batch may listen.
      this.#controller = sharedController();
      if (this.#cancelled) this.#controller.abort();
    }
    return this.#controller.signal;
  }

  /** Puts a sample in the builder, or the error that comes of it. */
  #write(sample: unknown, failed: boolean, needs: Needs): void {
    const { engine } = this.#shared;
    try {
      if (failed) throw sample;
      converting(() => writeSample(engine, sample, needs));
    } catch (thrown) {
      writeError(engine, thrown);
    }
  }

  /** The index that `own`, which is the follower `at`, is told for `row`. */
  #indexFor(row: Row, own: UserCode, at: number): number {
    return own.takesSourceIndex ? row.index : (this.#use((native) => native.indexFor(row.row, at)) ?? 0);
  }

  #call(work: RowWork, row: Row, own: UserCode, at: number, sample?: unknown): unknown {
    const index = this.#indexFor(row, own, at);
    const stream = own.isCached ? undefined : [work.seed, row.pass, row.position, own.stageIndex];
    const context = this.#context(stream, work.epoch, index);
    if (own.isSource) return (own.code as IndexedSource).get(index, context);
    const stage = own.code as Stage;
    return stage(sample, context);
  }

  #makeRow(work: RowWork, row: Row): PromiseLike<unknown> | undefined {
    const { engine, branches } = this.#shared;
    const own = codeAt(branches[row.branch] as Branch, row.next) as UserCode;
    if (own.isSource) return this.#callStages(work, row, row.next + 1, () => this.#call(work, row, own, row.next));
    this.#use((native) => native.takeRow(row.row, engine.builder));
    // The user's function may change its sample, and a record that is only tested comes to it again for its batch.
    const take = (): unknown => (branches[row.branch]?.isPreview ? copyOpaque(takeSample(engine)) : takeSample(engine));
    return this.#callStages(work, row, row.next, take);
  }

  /**
   * Takes what `input` gives through the user's stages from the follower `from` on, and hands it to the core before the
   * next built-in one. It gives a promise only if one of the user's functions does.
   */
  #callStages(work: RowWork, row: Row, from: number, input: () => unknown): PromiseLike<unknown> | undefined {
    const { engine, branches } = this.#shared;
    const branch = branches[row.branch] as Branch;
    let next = from;
    let sample: unknown;
    const put = (result: unknown, failed: boolean): undefined => {
      if (!this.#native) return;
      // The user's code may reuse its arrays.
      const kept = !failed && branch.followers[next] === "cache" ? copyOpaque(result) : result;
      this.#write(kept, failed, branch.needs[next] as Needs);
      this.#use((native) => native.putRow(row.row, next, engine.builder));
    };
    try {
      for (sample = input(); !isPromise(sample); next++) {
        const own = codeAt(branch, next);
        if (!own) break;
        sample = this.#call(work, row, own, next, sample);
      }
    } catch (thrown) {
      return put(thrown, true);
    }
    if (!isPromise(sample)) return put(sample, false);
    this.#shared.awaits = true;
    return Promise.resolve(sample).then(
      (value) => (this.#cancelled ? undefined : this.#callStages(work, row, next, () => value)),
      (thrown: unknown) => put(thrown, true),
    );
  }

  async #getFromModule(work: RowWork): Promise<void> {
    const rows = Array.from({ length: work.rows.length / NUMBERS_PER_ROW }, (_, at) => rowOf(work, at));
    const [{ branch: number, next }, { seed, epoch }] = [rows[0] as Row, work];
    const branch = this.#shared.branches[number] as Branch;
    const placeOf = (row: Row): ModuleRow => [
      this.#indexFor(row, codeAt(branch, next) as UserCode, next),
      row.position,
      row.pass,
    ];
    const wanted = { seed, epoch, rows: rows.map(placeOf) };
    const { samples, nextFollower } = await getFromModule(this.#shared, this.#use, [number, branch, next], wanted);
    const pending: unknown[] = [];
    for (const [at, answer] of samples.entries()) {
      if (this.#cancelled) break;
      const input = (): unknown => ("failed" in answer ? rethrow(answer.failed) : answer.sample);
      pending.push(this.#callStages(work, rows[at] as Row, nextFollower, input));
      if (turnIsOver()) await this.#pause();
    }
    await Promise.all(pending);
  }

  #read({ reads }: Work & { kind: "fetch" }, at: number): Promise<void> | undefined {
    this.#shared.awaits = true;
    return fetchBytes(this.#shared, this.#use, at, reads[at] as Read, this.#signal());
  }

  #push(sample: unknown, failed: boolean, branch = 0): void {
    if (!this.#native) return;
    const { engine, branches } = this.#shared;
    this.#write(sample, failed, branches[branch]?.needs[0] as Needs);
    this.#use((native) => native.push(engine.builder));
  }

  async #start({ state, reset, epoch }: Work & { kind: "start" }): Promise<boolean> {
    const source = this.#source() as StatefulSource;
    if (state) await source.load?.(state);
    if (reset) await source.reset?.(epoch);
    return false;
  }

  /** Gets a stream's batch or a chunk, and says whether the stream has ended. */
  async #take(work: Work & { kind: "pull" | "load" }): Promise<boolean> {
    const context = this.#context(work.stream, work.epoch, work.stream[2] as number);
    const branch = work.kind === "load" ? work.branch : 0;
    let samples: unknown =
      work.kind === "pull"
        ? (this.#source() as StatefulSource).getBatch(work.size, context)
        : (this.#source(branch) as ChunkedSource).load(work.stream[2] as number, context);
    if (isPromise(samples)) {
      this.#shared.awaits = true;
      samples = await samples;
    }
    if (samples === null && work.kind === "pull") return true;
    if (!Array.isArray(samples)) {
      const [name, end] = work.kind === "pull" ? ["getBatch", ", or null at the end"] : ["load", ""];
      return converting(() => refuse(`the result of ${name}`, samples, `a list of samples${end}`, "INVALID_DATA"));
    }
    for (const sample of samples) {
      if (this.#cancelled) break;
      this.#push(sample, false, branch);
      // Another call of a stream could reuse the arrays of this one, so only a chunk gives way.
      if (work.kind === "load" && turnIsOver()) await this.#pause();
    }
    return false;
  }

  async #saveState(): Promise<void> {
    const { engine } = this.#shared;
    let state: unknown;
    try {
      state = await (this.#source() as StatefulSource).save?.();
      if (!(state instanceof Uint8Array)) {
        converting(() => refuse("the result of save", state, "a Uint8Array", "INVALID_DATA"));
      }
      this.#use(() => engine.builder.clear());
    } catch (thrown) {
      state = new Uint8Array();
      writeError(engine, thrown);
    }
    this.#use((native) => native.keepState(state as Uint8Array, engine.builder));
  }
}
