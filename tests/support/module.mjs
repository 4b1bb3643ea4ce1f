// A dataset for fromModule.
export default async function build({ length, fault }) {
  if (fault === "build") throw new Error("no such table");
  const [worker, reused] = [Math.random(), new Uint8Array(6)];
  const isMain =
    typeof document === "object" || (globalThis.process?.getBuiltinModule("node:worker_threads").isMainThread ?? false);
  return {
    length,
    get(index, { random, epoch }) {
      if (index === 3 && fault === "throw") throw new RangeError("bad sample");
      if (index === 3 && fault === "exit") (globalThis.process?.exit ?? globalThis.close)(1);
      if (index === 3 && fault === "function") return { f() {} };
      while (index === 3 && fault === "spin");
      return {
        x: { data: reused.map((_, at) => index + at), shape: [2, 3] },
        y: reused.fill(index),
        r: random(),
        epoch,
        worker: isMain ? -1 : worker,
      };
    },
  };
}
