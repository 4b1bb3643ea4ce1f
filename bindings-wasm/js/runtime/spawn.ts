// Starts a worker, in Node or in a browser.
import { messageOf } from "../errors.js";
import { type Script, urlOf, workerUrlOf } from "./assets.js";
import { builtin } from "./platform.js";

export interface Thread {
  postMessage(message: unknown, transfer: Transferable[]): void;
  terminate(): unknown;
  ref?(): void;
  unref?(): void;
}

interface Listeners {
  onReport: (report: never) => void;
  onDeath: (reason: string) => void;
}

/** Workers that were started before any loader asked for them. They say nothing until they are sent something. */
const spares = new Map<Thread, Listeners & { name: Script }>();

/** Starts a worker that `spawn` will hand out. Should that fail, `spawn` tries again and reports it. */
export function startSpare(name: Script): void {
  try {
    const listeners = { name, onReport: () => undefined, onDeath: () => spares.delete(thread) };
    const thread: Thread = start(name, listeners);
    thread.unref?.();
    spares.set(thread, listeners);
  } catch {
    return;
  }
}

export function endSpares(): void {
  for (const thread of spares.keys()) void thread.terminate();
  spares.clear();
}

export function spawn(name: Script, onReport: Listeners["onReport"], onDeath: Listeners["onDeath"]): Thread {
  for (const [thread, listeners] of spares) {
    if (listeners.name !== name) continue;
    Object.assign(listeners, { onReport, onDeath });
    spares.delete(thread);
    thread.ref?.();
    return thread;
  }
  return start(name, { onReport, onDeath });
}

function start(name: Script, listeners: Listeners): Thread {
  if (builtin) {
    // The program's own flags, such as --input-type, need not suit this script.
    const worker = new (builtin("node:worker_threads").Worker)(builtin("node:url").fileURLToPath(urlOf(name).href), {
      execArgv: [],
    });
    worker.on("message", (report) => {
      listeners.onReport(report as never);
    });
    worker.on("error", (error) => {
      listeners.onDeath(messageOf(error));
    });
    worker.on("exit", (code) => {
      listeners.onDeath(`it exited with code ${String(code)}`);
    });
    return worker as Thread;
  }
  const worker = new Worker(workerUrlOf(name), { type: "module" });
  worker.onmessage = (event: MessageEvent) => {
    listeners.onReport(event.data as never);
  };
  worker.onerror = (event: Event) => {
    event.preventDefault();
    const missing = `its script, ${urlOf(name).href}, is missing or barred by the Content-Security-Policy`;
    listeners.onDeath(event instanceof ErrorEvent ? event.message : missing);
  };
  return worker;
}
