// Takes the rows of a task through the user's closures, or has a worker get them from the user's module.
import { isPromise } from "../checks.js";
import type { IndexedSource } from "../contracts.js";
import type { ModuleRow } from "../runtime/requests.js";
import { type Described, type LocatedSample, copyOpaque, locateSamples, readSample } from "../runtime/samples.js";
import { turnIsOver } from "../runtime/turns.js";
import { type Branch, type Stage, type UserCode, codeAt } from "./branches.js";
import type { RunningTask } from "./running.js";
import { getFromModule, thrownAs } from "./transfers.js";

/** "rows" calls closures on this thread, and "module" has a worker get the rows. */
export interface RowWork {
  kind: "rows" | "module";
  seed: number;
  epoch: number;
  rows: Float64Array;
}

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

export class Rows {
  readonly #task: RunningTask;
  readonly #work: RowWork;
  readonly length: number;
  /** What earlier stages have made of the rows that are still to be begun, from the last to the next. */
  readonly #inputs: LocatedSample[];

  constructor(task: RunningTask, work: RowWork) {
    this.#task = task;
    this.#work = work;
    this.length = work.rows.length / NUMBERS_PER_ROW;
    const described = work.kind === "rows" ? task.use((native) => native.inputs() as Described[]) : undefined;
    this.#inputs = described ? locateSamples(task.shared.engine, described).reverse() : [];
  }

  /** Begins the row `at`. Rows are begun in order. It gives a promise only if one of the user's functions does. */
  begin(at: number): PromiseLike<unknown> | undefined {
    const [task, row] = [this.#task, rowOf(this.#work, at)];
    if (row.next < 0) return this.#callStages(row, row.next, undefined);
    const { engine, branches } = task.shared;
    const input = this.#inputs.pop() as LocatedSample;
    let sample: unknown;
    try {
      // The user's function may change its sample, and a record that is only tested comes to it again for its batch.
      sample = branches[row.branch]?.isPreview ? copyOpaque(readSample(engine, input)) : readSample(engine, input);
    } catch (thrown) {
      return task.fail(thrown, row.row);
    }
    return this.#callStages(row, row.next, sample);
  }

  async getFromModule(): Promise<void> {
    const [task, work] = [this.#task, this.#work];
    const rows = Array.from({ length: this.length }, (_, at) => rowOf(work, at));
    const [{ branch: number, next }, { seed, epoch }] = [rows[0] as Row, work];
    const branch = task.shared.branches[number] as Branch;
    const placeOf = (row: Row): ModuleRow => [
      this.#indexFor(row, codeAt(branch, next) as UserCode, next),
      row.position,
      row.pass,
    ];
    const wanted = { seed, epoch, rows: rows.map(placeOf) };
    const { samples, nextFollower } = await getFromModule(task.shared, task.use, [number, branch, next], wanted);
    const pending: unknown[] = [];
    for (const [at, answer] of samples.entries()) {
      if (task.isCancelled) break;
      const row = rows[at] as Row;
      if ("failed" in answer) task.fail(thrownAs(answer.failed), row.row);
      else pending.push(this.#callStages(row, nextFollower, answer.sample));
      if (turnIsOver()) await task.pause();
    }
    task.flush();
    await Promise.all(pending);
  }

  /** The index that `own`, which is the follower `at`, is told for `row`. */
  #indexFor(row: Row, own: UserCode, at: number): number {
    return own.takesSourceIndex ? row.index : (this.#task.use((native) => native.indexFor(row.row, at)) ?? 0);
  }

  #call(row: Row, own: UserCode, at: number, sample?: unknown): unknown {
    const { seed, epoch } = this.#work;
    const index = this.#indexFor(row, own, at);
    const stream = own.isCached ? undefined : [seed, row.pass, row.position, own.stageIndex];
    const context = { epoch, index, random: this.#task.random(stream), signal: this.#task.signal };
    if (own.isSource) return (own.code as IndexedSource).get(index, context);
    const stage = own.code as Stage;
    return stage(sample, context);
  }

  /**
   * Takes `input` through the user's code from the follower `from` on, or with -1 from the source, and writes it before the
   * next built-in stage. It gives a promise only if one of the user's functions does.
   */
  #callStages(row: Row, from: number, input: unknown): PromiseLike<unknown> | undefined {
    const task = this.#task;
    const branch = task.shared.branches[row.branch] as Branch;
    let next = from;
    let sample = input;
    try {
      for (; !isPromise(sample); next++) {
        const own = codeAt(branch, next);
        // The user's code may reuse its arrays.
        if (!own)
          return task.write(branch.followers[next] === "cache" ? copyOpaque(sample) : sample, branch, next, row.row);
        sample = this.#call(row, own, next, sample);
      }
    } catch (thrown) {
      return task.fail(thrown, row.row);
    }
    return this.#resume(row, next, sample);
  }

  #resume(row: Row, next: number, promised: PromiseLike<unknown>): Promise<unknown> {
    const task = this.#task;
    task.shared.awaits = true;
    return Promise.resolve(promised).then(
      (value) => {
        const making = task.isCancelled ? undefined : this.#callStages(row, next, value);
        task.flush();
        return making;
      },
      (thrown: unknown) => task.fail(thrown, row.row),
    );
  }
}
