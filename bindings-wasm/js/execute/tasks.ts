// Runs one of the scheduler's tasks on the caller's thread.
import { isPromise, refuse } from "../checks.js";
import type { ChunkedSource, Context, StatefulSource } from "../contracts.js";
import { converting, writeError } from "../runtime/samples.js";
import { turnIsOver } from "../runtime/turns.js";
import type { Branch } from "./branches.js";
import { type RowWork, Rows } from "./rows.js";
import type { RunningTask } from "./running.js";
import { type Read, fetchBytes, sendHeavySteps } from "./transfers.js";

type Work =
  | { kind: "start"; epoch: number; state: Uint8Array | undefined; reset: boolean; snapshot: boolean }
  | { kind: "pull"; stream: number[]; epoch: number; size: number; snapshot: boolean }
  | { kind: "send" }
  | { kind: "load"; stream: number[]; epoch: number; branch: number }
  | { kind: "fetch"; reads: Read[] }
  | RowWork;

/** Hands the task back when it is done. With synchronous closures, that is before it returns. */
export async function run(task: RunningTask): Promise<void> {
  const { shared, use } = task;
  const work = use((native) => native.describe() as Work) as Work;
  let ended = false;
  switch (work.kind) {
    case "rows":
    case "fetch": {
      const [items, pending] = [
        work.kind === "fetch" ? readsOf(task, work.reads) : new Rows(task, work),
        [] as unknown[],
      ];
      for (let at = 0; at < items.length && !task.isCancelled; at++) {
        const making = items.begin(at);
        if (making) pending.push(making);
        if (turnIsOver()) await task.pause();
      }
      task.flush();
      if (pending.length > 0) await Promise.all(pending);
      break;
    }
    case "module":
      shared.awaits = true;
      await new Rows(task, work).getFromModule();
      break;
    case "send":
      shared.awaits = true;
      await shared.precedence.sent(sendHeavySteps(shared, use));
      break;
    default:
      try {
        if (work.kind === "start") await start(task, work);
        else ended = await take(task, work);
      } catch (thrown) {
        task.fail(thrown);
      }
      if (work.kind !== "load" && work.snapshot && !task.isCancelled) await saveState(task);
  }
  task.finish(ended);
}

function readsOf(task: RunningTask, reads: Read[]): Pick<Rows, "length" | "begin"> {
  task.shared.awaits = true;
  return { length: reads.length, begin: (at) => fetchBytes(task.shared, task.use, at, reads[at] as Read, task.signal) };
}

function sourceOf({ shared }: RunningTask, branch = 0): unknown {
  return shared.branches[branch]?.source?.code;
}

async function start(task: RunningTask, { state, reset, epoch }: Work & { kind: "start" }): Promise<void> {
  const source = sourceOf(task) as StatefulSource;
  if (state) await source.load?.(state);
  if (reset) await source.reset?.(epoch);
}

/** Gets a stream's batch or a chunk, and says whether the stream has ended. */
async function take(task: RunningTask, work: Work & { kind: "pull" | "load" }): Promise<boolean> {
  const context: Context = {
    epoch: work.epoch,
    index: work.stream[2] as number,
    random: task.random(work.stream),
    // A signal costs more than a light call does, and here no other call shares it.
    get signal() {
      return task.signal;
    },
  };
  const branch = work.kind === "load" ? work.branch : 0;
  let samples: unknown =
    work.kind === "pull"
      ? (sourceOf(task) as StatefulSource).getBatch(work.size, context)
      : (sourceOf(task, branch) as ChunkedSource).load(work.stream[2] as number, context);
  if (isPromise(samples)) {
    task.shared.awaits = true;
    samples = await samples;
  }
  if (samples === null && work.kind === "pull") return true;
  if (!Array.isArray(samples)) {
    const [name, end] = work.kind === "pull" ? ["getBatch", ", or null at the end"] : ["load", ""];
    return converting(() => refuse(`the result of ${name}`, samples, `a list of samples${end}`, "INVALID_DATA"));
  }
  for (const sample of samples) {
    if (task.isCancelled) break;
    task.write(sample, task.shared.branches[branch] as Branch, 0);
    // Another call of a stream could reuse the arrays of this one, so only a chunk gives way.
    if (work.kind === "load" && turnIsOver()) await task.pause();
  }
  return false;
}

async function saveState(task: RunningTask): Promise<void> {
  const { engine } = task.shared;
  let state: unknown;
  try {
    state = await (sourceOf(task) as StatefulSource).save?.();
    if (!(state instanceof Uint8Array)) {
      converting(() => refuse("the result of save", state, "a Uint8Array", "INVALID_DATA"));
    }
    task.use(() => engine.builder.clear());
  } catch (thrown) {
    state = new Uint8Array();
    writeError(engine, thrown);
  }
  task.use((native) => native.keepState(state as Uint8Array, engine.builder));
}
