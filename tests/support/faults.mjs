// Faults that need a process or a page to themselves. Each gives the error that it ended in.
import { fromArrays, fromModule, fromTokens, oneHot } from "batchline";
import { gate, inCheckout, range } from "./helpers.mjs";
import { resumesAfter } from "./resuming.mjs";

const OPTIONS = { batchSize: 2, workers: 2, shuffle: true, seed: 3 };

/** The instance gets 64 MB, and data that is opened in mid-epoch takes what is left of that. */
export function exhaustedMemory() {
  const { Memory } = WebAssembly;
  WebAssembly.Memory = function (descriptor) {
    return new Memory({ ...descriptor, maximum: 1000 });
  };
  const hoard = [];
  const open = async () => {
    for (const free of hoard.splice(0)) free();
    return (await fromArrays({ x: Int32Array.from(range(40)) }))
      .transform("x", oneHot(1 << 17))
      .map(({ x }) => ({ x }));
  };
  return resumesAfter(open, OPTIONS, async () => {
    const engine = (await fromArrays({ x: [1] })).openEngine();
    for (const bytes of [1 << 22, 1 << 18]) {
      try {
        for (;;) {
          const tensor = engine.call((native) => new native.NativeTensor(1, [bytes]));
          hoard.push(() => engine.tidy(() => tensor.free()));
        }
      } catch {
        // It is full.
      }
    }
  });
}

/** A module's worker ends itself at sample 3. */
export function endedWorker() {
  const faults = ["exit", undefined];
  const open = async () =>
    (await fromModule(inCheckout("tests/support/module.mjs"), { length: 12, fault: faults.shift() })).select("y");
  return resumesAfter(
    async () => (await open()).subset(range(12).reverse()),
    { workers: 1, maxJobs: 1 },
    () => {},
  );
}

/** The server answers nothing after its first requests. `how` is what ends the wait. */
export function stalledServer([server, how]) {
  const [queries, stalled] = [[`late${Math.random()}`, "sound"], gate()];
  let requests = 0;
  const counted = (url, init) => (++requests > 20 && stalled.open(), fetch(url, init));
  const open = () =>
    fromTokens(`${server}/stalls?${queries.shift()}`, { sequenceLength: 10_000, preload: false, fetch: counted });
  const options = { ...OPTIONS, timeout: how === "timeout" ? 50 : undefined };
  const fault = (loader) => void (how === "closing" && stalled.opened.then(() => loader.close()));
  return resumesAfter(open, options, fault, ({ message }) => requests > 20 && message.startsWith("sample"));
}
