// What differs between Node and a browser.
import { BatchlineError, messageOf } from "../errors.js";

const process = (globalThis as { process?: Partial<NodeJS.Process> }).process;

/** Loads one of Node's own modules, unseen by bundlers. It is `undefined` in a browser. */
export const builtin: NodeJS.Process["getBuiltinModule"] | undefined = process?.getBuiltinModule;

/** As `builtin`, for code that only Node reaches. */
export const node = builtin as NonNullable<typeof builtin>;

/** Within a worker, the way to whoever started it. */
export function parentPort(): MessagePort {
  return (builtin?.("node:worker_threads").parentPort ?? globalThis) as unknown as MessagePort;
}

export function cores(): number {
  return builtin ? builtin("node:os").availableParallelism() : navigator.hardwareConcurrency;
}

/** A page has shared memory only if it is cross-origin isolated. */
export function canShareMemory(): boolean {
  return typeof SharedArrayBuffer === "function" && "waitAsync" in Atomics;
}

export async function compile(url: URL): Promise<WebAssembly.Module> {
  try {
    if (builtin) return await WebAssembly.compile(await builtin("node:fs/promises").readFile(url));
    const response = await fetch(url);
    if (!response.ok) throw new Error(`the server answered ${String(response.status)}`);
    return await WebAssembly.compile(await response.arrayBuffer());
  } catch (cause) {
    throw new BatchlineError("IO", `${url.href}: batchline could not load its WebAssembly: ${messageOf(cause)}`, {
      file: url.href,
      cause,
    });
  }
}
