// Every worker's script. One of the pool joins the caller's instance and serves it for ever; a helper answers requests.
import { messageOf } from "../errors.js";
import { bind } from "../generated/threads.js";
import { type Request, help } from "./help.js";
import { builtin } from "./platform.js";
import type { Orders, Report } from "./pool.js";

/** A worker's stack does not trap when it overflows, so it gets far more than the core uses. */
const STACK_BYTES = 2 << 20;

function work({ module, memory, poisonAddress, number, receiver }: Orders, report: (report: Report) => void): void {
  try {
    const native = bind(undefined, undefined);
    native.initSync({ module, memory, thread_stack_size: STACK_BYTES });
    report({ ready: true });
    if (receiver === undefined) native.serve(number);
    else native.wbg_rayon_start_worker(receiver);
  } catch (thrown) {
    report({ crash: messageOf(thrown) });
    Atomics.store(new Int32Array(memory.buffer, poisonAddress, 1), 0, 1);
  }
}

const port = (builtin?.("node:worker_threads").parentPort ?? globalThis) as unknown as MessagePort;
// A browser tells nobody when a worker ends itself, as a user's module might.
if (!builtin) globalThis.close = () => port.postMessage({ crash: "its module called close()" } satisfies Report);
port.onmessage = (event: MessageEvent<Orders | (Request & { id: number })>) => {
  if (event.data.kind !== "serve") void help(event.data, port);
  else
    work(event.data, (report) => {
      port.postMessage(report);
    });
};
