// Loads the build that suits this host, and keeps the instance that new work goes to.
import { compile } from "./assets.js";
import { Engine } from "./engine.js";
import { IsolatedWorkers } from "./isolated.js";
import { canShareMemory } from "./platform.js";
import { Pool } from "./pool.js";
import { endSpares, startSpare } from "./spawn.js";

const SPARE_MS = 10_000;

let build: Engine["build"] | undefined;
let engine: Engine | undefined;
let hasStartedSpares = false;
let loading: Promise<void> | undefined;

function start(chosen: Engine["build"]): Engine {
  return new Engine(chosen, chosen.shared ? (owner) => new Pool(owner) : undefined);
}

async function load(): Promise<void> {
  if (canShareMemory()) {
    const module = await compile("threads");
    try {
      engine = start({ module, shared: true });
      build = engine.build;
      return;
    } catch (thrown) {
      // Some browsers refuse to reserve so much shared memory.
      if (!(thrown instanceof RangeError)) throw thrown;
    }
  }
  build = { module: await compile("plain"), shared: false };
}

/** The instance that new work goes to, once the module has been loaded. After a crash it is a fresh one. */
export function currentEngine(): Engine | undefined {
  if (build && (!engine || engine.isPoisoned)) engine = start(build);
  return engine;
}

export async function loadEngine(): Promise<Engine> {
  await (loading ??= load().catch((thrown: unknown) => {
    loading = undefined;
    throw thrown;
  }));
  return currentEngine() as Engine;
}

/**
 * For data that is likely to need workers. If the module has yet to be loaded, the two that `workers: "auto"` gives at the least
 * start meanwhile. The first loader ends any that it does not take, and so does a timer if no loader comes.
 */
export function expectWorkers(): void {
  if (loading || hasStartedSpares) return;
  hasStartedSpares = true;
  for (let count = 0; count < 2; count++) startSpare(canShareMemory() ? "worker" : "isolated-worker");
  (setTimeout(endSpares, SPARE_MS) as { unref?: () => void }).unref?.();
}

/** Makes something once for each instance. */
export function perEngine<T>(make: (engine: Engine) => T): (engine: Engine) => T {
  const made = new WeakMap<Engine, T>();
  return (owner) => {
    if (!made.has(owner))
      made.set(
        owner,
        owner.call(() => make(owner)),
      );
    return made.get(owner) as T;
  };
}

function makeShared(owner: Engine): IsolatedWorkers {
  const workers = new IsolatedWorkers({ kind: "setUp", build: owner.build });
  owner.waiters.add(() => {
    workers.terminate();
  });
  return workers;
}

/** The workers that all of an instance's loaders share. They run none of the user's code. */
export const sharedWorkersOf = perEngine(makeShared);

/** One more, for reading and joining, which must not queue behind their long work. */
export const readerOf = perEngine(makeShared);
