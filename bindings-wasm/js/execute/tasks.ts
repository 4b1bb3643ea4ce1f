// Runs one of the scheduler's tasks on the caller's thread, and calls the user's closures for it.
import { isPromise, refuse } from "../checks.js";
import type { ChunkedSource, Context, IndexedSource, StatefulSource } from "../contracts.js";
import type { NativeTask } from "../generated/native.js";
import { sharedController } from "../runtime/aborting.js";
import type { ModuleRow } from "../runtime/requests.js";
import {
  type Described,
  type LocatedSample,
  type Needs,
  converting,
  copyOpaque,
  locateSamples,
  readSample,
  refusal,
  writeError,
} from "../runtime/samples.js";
import { turnIsOver } from "../runtime/turns.js";
import { SampleWriter } from "../runtime/writing.js";
import { type Branch, type Stage, type UserCode, codeAt } from "./branches.js";
import { CallContext } from "./context.js";
import type { Precedence } from "./precedence.js";
import { type Read, type Supplies, fetchBytes, getFromModule, sendHeavySteps, thrownAs } from "./transfers.js";

/** What the tasks of one loader share. */
export interface Shared extends Supplies {
  readonly branches: readonly Branch[];
  readonly precedence: Precedence;
  /** Resolves when a task whose turn is over may go on. No other is begun before that. */
  readonly pause: () => Promise<void>;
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
  readonly #writer: SampleWriter;
  /** What earlier stages have made of the rows that are still to be begun, from the last to the next. */
  #inputs: LocatedSample[] = [];
  #controller: AbortController | undefined;
  #cancelled = false;

  constructor(shared: Shared, native: NativeTask) {
    this.#shared = shared;
    this.#native = native;
    this.#writer = new SampleWriter(shared.engine, () => this.#native);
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
        if (work.kind === "rows") this.#inputs = this.#locateInputs();
        const count = work.kind === "fetch" ? work.reads.length : work.rows.length / NUMBERS_PER_ROW;
        for (let at = 0; at < count && !this.#cancelled; at++) {
          const making = work.kind === "fetch" ? this.#read(work, at) : this.#makeRow(work, rowOf(work, at));
          if (making) pending.push(making);
          if (turnIsOver()) await this.#pause();
        }
        this.#writer.flush();
        if (pending.length > 0) await Promise.all(pending);
        break;
      }
      case "module":
        this.#shared.awaits = true;
        await this.#getFromModule(work);
        break;
      case "send":
        this.#shared.awaits = true;
        await this.#shared.precedence.sent(sendHeavySteps(this.#shared, this.#use));
        break;
      default:
        try {
          ended = await (work.kind === "start" ? this.#start(work) : this.#take(work));
        } catch (thrown) {
          this.#fail(thrown);
        }
        if (work.kind !== "load" && work.snapshot && !this.#cancelled) await this.#saveState();
    }
    this.#writer.flush();
    this.#use((native) => {
      this.#native = undefined;
      native.finish(ended);
    });
  }

  readonly #use = <T>(body: (native: NativeTask) => T): T | undefined => {
    const native = this.#native;
    return native && this.#shared.engine.call(() => body(native));
  };

  /** A timeout names the first row that the core has not been given, so it is given all that are ready before any wait. */
  #pause(): Promise<void> {
    this.#writer.flush();
    return this.#shared.pause();
  }

  #source(branch = 0): unknown {
    return this.#shared.branches[branch]?.source?.code;
  }

  #context(stream: number[] | undefined, epoch: number, index: number): Context {
    return new CallContext(this.#shared.engine, stream, epoch, index, this.#signal);
  }

  readonly #signal = (): AbortSignal => {
    if (!this.#controller) {
      // Every sample of a batch may listen.
      this.#controller = sharedController();
      if (this.#cancelled) this.#controller.abort();
    }
    return this.#controller.signal;
  };

  /** Puts what was thrown in the place of `row`, or with none, of all that the task was to give. */
  #fail(thrown: unknown, row?: Row): undefined {
    if (!this.#native) return;
    const { engine } = this.#shared;
    writeError(engine, thrown);
    this.#use((native) => (row ? native.failRow(row.row, engine.builder) : native.fail(engine.builder)));
  }

  /** Writes a sample that goes on with the follower `next`, or the error that comes of it. */
  #write(sample: unknown, branch: Branch, next: number, row?: Row): undefined {
    if (!this.#native) return;
    try {
      this.#writer.write(sample, branch.needs[next] as Needs, row?.row, next);
    } catch (thrown) {
      this.#fail(refusal(thrown), row);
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

  #locateInputs(): LocatedSample[] {
    return this.#use((native) => locateSamples(this.#shared.engine, native.inputs() as Described[]).reverse()) ?? [];
  }

  #makeRow(work: RowWork, row: Row): PromiseLike<unknown> | undefined {
    const { engine, branches } = this.#shared;
    const branch = branches[row.branch] as Branch;
    if (row.next < 0) return this.#callStages(work, row, row.next, undefined);
    const input = this.#inputs.pop() as LocatedSample;
    let sample: unknown;
    try {
      // The user's function may change its sample, and a record that is only tested comes to it again for its batch.
      sample = branch.isPreview ? copyOpaque(readSample(engine, input)) : readSample(engine, input);
    } catch (thrown) {
      return this.#fail(thrown, row);
    }
    return this.#callStages(work, row, row.next, sample);
  }

  /**
   * Takes `input` through the user's code from the follower `from` on, or with -1 from the source, and writes it before the
   * next built-in stage. It gives a promise only if one of the user's functions does.
   */
  #callStages(work: RowWork, row: Row, from: number, input: unknown): PromiseLike<unknown> | undefined {
    const branch = this.#shared.branches[row.branch] as Branch;
    let next = from;
    let sample = input;
    try {
      for (; !isPromise(sample); next++) {
        const own = codeAt(branch, next);
        // The user's code may reuse its arrays.
        if (!own)
          return this.#write(branch.followers[next] === "cache" ? copyOpaque(sample) : sample, branch, next, row);
        sample = this.#call(work, row, own, next, sample);
      }
    } catch (thrown) {
      return this.#fail(thrown, row);
    }
    return this.#resume(work, row, next, sample);
  }

  #resume(work: RowWork, row: Row, next: number, promised: PromiseLike<unknown>): Promise<unknown> {
    this.#shared.awaits = true;
    return Promise.resolve(promised).then(
      (value) => {
        const making = this.#cancelled ? undefined : this.#callStages(work, row, next, value);
        this.#writer.flush();
        return making;
      },
      (thrown: unknown) => this.#fail(thrown, row),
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
      if ("failed" in answer) this.#fail(thrownAs(answer.failed), rows[at]);
      else pending.push(this.#callStages(work, rows[at] as Row, nextFollower, answer.sample));
      if (turnIsOver()) await this.#pause();
    }
    this.#writer.flush();
    await Promise.all(pending);
  }

  #read({ reads }: Work & { kind: "fetch" }, at: number): Promise<void> | undefined {
    this.#shared.awaits = true;
    return fetchBytes(this.#shared, this.#use, at, reads[at] as Read, this.#signal());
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
      this.#write(sample, this.#shared.branches[branch] as Branch, 0);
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
