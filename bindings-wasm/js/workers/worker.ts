// The script of a worker of the pool, which joins the caller's instance and serves it for ever.
// Each import adds to the time to the first batch.
import { messageOf } from "../errors.js";
import { bind } from "../generated/threads.js";
import { parentPort } from "../runtime/platform.js";
import type { Orders, Report } from "../runtime/pool.js";

/** A worker's stack does not trap when it overflows, so it gets far more than the core uses. */
const STACK_BYTES = 2 << 20;

const port = parentPort();
port.onmessage = ({ data: { module, memory, poisonAddress, number, receiver } }: MessageEvent<Orders>) => {
  try {
    const native = bind(undefined, undefined);
    native.initSync({ module, memory, thread_stack_size: STACK_BYTES });
    port.postMessage({ ready: true } satisfies Report);
    if (receiver === undefined) native.serve(number);
    else native.wbg_rayon_start_worker(receiver);
  } catch (thrown) {
    port.postMessage({ crash: messageOf(thrown) } satisfies Report);
    Atomics.store(new Int32Array(memory.buffer, poisonAddress, 1), 0, 1);
  }
};
