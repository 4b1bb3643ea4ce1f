// Chooses where a loader's work runs, and sees to its workers.
import type { Dataset, Stage } from "../data/dataset.js";
import { BatchlineError } from "../errors.js";
import { unlessAborted } from "../runtime/aborting.js";
import type { Engine } from "../runtime/engine.js";
import { helpersOf, loadEngine, readerOf } from "../runtime/instances.js";
import { builtin, cores } from "../runtime/platform.js";
import type { PlainTransform } from "../runtime/transforms.js";
import type { CheckedOptions } from "./options.js";
import { ModuleSource, remoteGet } from "./remote.js";
import { Session } from "./session.js";
import type { Branch } from "./tasks.js";

export function branchesOf(engine: Engine, dataset: Dataset<unknown>): Branch[] {
  const described = engine.call(() => dataset.on(engine).branches() as { source?: number; stages: number[][] }[]);
  const closure = (number: number | undefined): unknown => dataset.kin.closures.get(number ?? 0);
  return described.map(({ source, stages }) => ({
    source: closure(source),
    stages: stages.map(([place, number]) => [place as number, closure(number) as Stage] as const),
  }));
}

/** Moves each module's calls to helpers, with the built-in steps that follow them; or with no helpers, builds it here. */
async function sendModules(session: Session, branches: Branch[]): Promise<void> {
  for (const source of new Set(branches.map((branch) => branch.source))) {
    if (!(source instanceof ModuleSource)) continue;
    const own = branches.filter((branch) => branch.source === source);
    if (session.helpers === 0) {
      for (const branch of own) branch.source = await source.onThisThread();
      continue;
    }
    session.throwIfClosed();
    const helpers = source.takeHelpers(session.engine);
    session.owned.push(helpers);
    await source.start(helpers, session.helpers);
    for (const branch of own) {
      const transforms: [number, PlainTransform][] = [];
      for (let next = branch.stages[0]; next?.[1].plain; next = branch.stages[0]) {
        transforms.push([next[0], next[1].plain]);
        branch.stages.shift();
      }
      branch.remote = remoteGet(helpers, session.helpers, transforms);
    }
  }
}

async function startWorkers(session: Session, branches: Branch[]): Promise<void> {
  const { engine } = session;
  if (session.threads > 0) await engine.pool?.grow(session.threads);
  await Promise.all([
    session.use((native) => native.sends()) && helpersOf(engine).grow(session.helpers),
    session.use((native) => native.hasPieces()) && readerOf(engine).grow(1),
  ]);
  await sendModules(session, branches);
}

export async function start(dataset: Dataset<unknown>, options: CheckedOptions): Promise<Session> {
  const { mode, signal, collate } = options;
  const engine = await loadEngine();
  await dataset.open(engine, signal);
  const branches = branchesOf(engine, dataset);
  const hasModules = branches.some(({ source }) => source instanceof ModuleSource);
  const canLeave =
    (hasModules || branches.some(({ source }) => !source)) && (!!builtin || typeof Worker === "function");
  const isolated = canLeave && (mode ? mode === "workers" : hasModules || !engine.pool);
  const usable = isolated || (engine.pool && (mode ?? "threads") === "threads") ? cores() : 0;
  const settled = { ...options, stack: !collate, isolated, sendsClosures: hasModules };
  const session = new Session(engine, dataset, branches, settled, usable);
  try {
    // Where no work is worth sending, mode "workers" starts none, and the loader says that it runs inline.
    const mayStayInline = isolated && options.workers !== 0;
    if (mode && mode !== session.mode && !mayStayInline) {
      const needs =
        mode === "threads" && !engine.pool
          ? "a cross-origin isolated page"
          : mode === "inline"
            ? "no workers"
            : "workers, and data that is not all closures";
      throw new BatchlineError("INVALID_OPTION", `mode is "${mode}", which needs ${needs}`);
    }
    await unlessAborted(startWorkers(session, branches), signal);
  } catch (thrown) {
    session.close();
    throw thrown;
  }
  return session;
}
