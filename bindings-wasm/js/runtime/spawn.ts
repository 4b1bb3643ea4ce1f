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

export function spawn(name: Script, onReport: (report: never) => void, onDeath: (reason: string) => void): Thread {
  if (builtin) {
    // The program's own flags, such as --input-type, need not suit this script.
    const worker = new (builtin("node:worker_threads").Worker)(builtin("node:url").fileURLToPath(urlOf(name).href), {
      execArgv: [],
    });
    worker.on("message", onReport as (report: unknown) => void);
    worker.on("error", (error) => {
      onDeath(messageOf(error));
    });
    worker.on("exit", (code) => {
      onDeath(`it exited with code ${String(code)}`);
    });
    return worker as Thread;
  }
  const worker = new Worker(workerUrlOf(name), { type: "module" });
  worker.onmessage = (event: MessageEvent) => {
    onReport(event.data as never);
  };
  worker.onerror = (event: Event) => {
    event.preventDefault();
    const missing = `its script, ${urlOf(name).href}, is missing or barred by the Content-Security-Policy`;
    onDeath(event instanceof ErrorEvent ? event.message : missing);
  };
  return worker;
}
