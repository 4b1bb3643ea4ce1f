// Starts a worker, in Node or in a browser.
import { messageOf } from "../errors.js";
import { builtin } from "./platform.js";

export interface Thread {
  postMessage(message: unknown, transfer: Transferable[]): void;
  terminate(): unknown;
  ref?(): void;
  unref?(): void;
}

export function spawn(
  name: "worker" | "helper",
  onReport: (report: never) => void,
  onDeath: (reason: string) => void,
): Thread {
  if (builtin) {
    // The program's own flags, such as --input-type, need not suit this script.
    const script = builtin("node:url")
      .fileURLToPath(import.meta.url)
      .replace(/spawn\.js$/, `${name}.js`);
    const worker = new (builtin("node:worker_threads").Worker)(script, { execArgv: [] });
    worker.on("message", onReport as (report: unknown) => void);
    worker.on("error", (error) => {
      onDeath(messageOf(error));
    });
    worker.on("exit", (code) => {
      onDeath(`it exited with code ${String(code)}`);
    });
    return worker as Thread;
  }
  // Bundlers recognise exactly this form.
  const worker =
    name === "worker"
      ? new Worker(new URL("./worker.js", import.meta.url), { type: "module" })
      : new Worker(new URL("./helper.js", import.meta.url), { type: "module" });
  worker.onmessage = (event: MessageEvent) => {
    onReport(event.data as never);
  };
  worker.onerror = (event: Event) => {
    event.preventDefault();
    const missing = `its script, ${name}.js beside ${import.meta.url}, did not load`;
    onDeath(event instanceof ErrorEvent ? event.message : missing);
  };
  return worker;
}
