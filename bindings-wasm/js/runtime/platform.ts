// What differs between Node and a browser.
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
