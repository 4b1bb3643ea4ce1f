// Chooses where a loader's work runs, and sees to its workers.
import type { Mode } from "../contracts.js";
import { BatchlineError } from "../errors.js";
import type { NativeOptions } from "../generated/native.js";
import { unlessAborted } from "../runtime/aborting.js";
import type { Engine } from "../runtime/engine.js";
import { sharedWorkersOf, loadEngine, readerOf } from "../runtime/instances.js";
import { builtin, cores } from "../runtime/platform.js";
import { endSpares } from "../runtime/spawn.js";
import type { Loadable } from "./branches.js";
import { ModuleSource } from "./module-source.js";
import { Session } from "./session.js";

/** Builds each module in the session's own workers; or with none, on this thread. */
async function startModules(session: Session): Promise<void> {
  const all = session.branches
    .flatMap(({ source, followers }) => [source, ...followers])
    .filter((own) => typeof own === "object");
  for (const source of new Set(all.map(({ code }) => code))) {
    if (!(source instanceof ModuleSource)) continue;
    const uses = all.filter(({ code }) => code === source);
    if (session.isolatedWorkers === 0) {
      for (const use of uses) use.code = await source.onThisThread();
      continue;
    }
    session.throwIfClosed();
    const workers = source.takeWorkers(session.engine);
    session.moduleWorkers.push(workers);
    for (const use of uses) use.moduleWorkers = workers;
    await source.start(workers, session.isolatedWorkers);
  }
}

async function startWorkers(session: Session): Promise<void> {
  const { engine } = session;
  if (session.threads > 0) await engine.pool?.grow(session.threads);
  await Promise.all([
    session.use((native) => native.sends()) && sharedWorkersOf(engine).grow(session.isolatedWorkers),
    session.use((native) => native.hasExternalFields()) && readerOf(engine).grow(1),
  ]);
  await startModules(session);
}

export interface StartOptions {
  /** Makes the options that the core reads. */
  optionsIn: (engine: Engine) => NativeOptions;
  /** False delivers samples one by one. */
  stack: boolean;
  mode?: Mode;
  signal?: AbortSignal;
}

export async function start(dataset: Loadable, { optionsIn, stack, mode, signal }: StartOptions): Promise<Session> {
  const engine = await unlessAborted(loadEngine(), signal);
  await dataset.open(engine, signal);
  const options = engine.call(() => optionsIn(engine));
  const workers = engine.call(() => options.workers());
  if (mode === "inline" && workers) {
    throw new BatchlineError("INVALID_OPTION", `mode is "inline", which has no workers, but workers is ${workers}`);
  }
  const hasModules = [...dataset.parts.closures.values()].some((closure) => closure instanceof ModuleSource);
  const canIsolate =
    (!!builtin || typeof Worker === "function") && engine.call(() => dataset.on(engine).hasWorkForWorkers());
  const isolated = canIsolate && (mode ? mode === "workers" : hasModules || !engine.pool);
  const usable = isolated || (engine.pool && (mode ?? "threads") === "threads") ? cores() : 0;
  const session = new Session(engine, dataset, { options, stack, isolated, cores: usable });
  try {
    // Where no work is worth sending, mode "workers" starts none, and the loader says that it runs inline.
    const mayStayInline = isolated && workers !== 0;
    if (mode && mode !== session.mode && !mayStayInline) {
      const needs =
        mode === "threads" && !engine.pool
          ? "a cross-origin isolated page"
          : mode === "inline"
            ? "no workers"
            : "workers, and data that is not all closures";
      throw new BatchlineError("INVALID_OPTION", `mode is "${mode}", which needs ${needs}`);
    }
    await unlessAborted(startWorkers(session), signal);
  } catch (thrown) {
    session.close();
    throw thrown;
  } finally {
    endSpares();
  }
  return session;
}
