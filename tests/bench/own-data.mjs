// JavaScript's own data against plain loops that build the same batches, and a validation pass beside a training loader.
import { run } from "../support/node.mjs";
import { judge, rounds, table } from "./report.mjs";

/** Each case of own-data-node.mjs, with how many times as long as the plain loop it may take. */
const LOOPS = {
  typed: ["A closure that returns a typed array", 4],
  numbers: ["A closure that returns four numbers", 11.5],
  list: ["A closure that returns an Array(784)", 15],
  map: ["An identity map", 4],
  pad: ["Ragged rows with pad", 4.3],
  buffer: ["ThreadBuffer", 5],
  single: ["A batchSize of 1", 4],
  narrow: ["Rows of 4 floats", 5],
};

/** The same for own-data-beside.mjs, against the pass alone. */
const PASSES = {
  threads: ["Validation over shared memory", 2],
  workers: ["Validation on isolated workers", 2],
  closures: ["Validation of closures", 2],
};

function compare(title, program, cases, yardstick) {
  const times = rounds(() =>
    Object.entries(cases).flatMap(([key, [name]]) => {
      const [own, other] = run(process.execPath, [`tests/bench/${program}`, key]).split("\n");
      return [`${name}\t${own}`, `${name}, ${yardstick}\t${other}`];
    }),
  );
  table(title, times);
  for (const [name, most] of Object.values(cases)) {
    const factor = times[name] / times[`${name}, ${yardstick}`];
    judge(name, `${factor.toFixed(1)}× as long`, `at most ${most}×`, factor <= most);
  }
}

export function ownData() {
  compare("JavaScript's own data in Node: µs of processor time for a sample", "own-data-node.mjs", LOOPS, "by hand");
  compare("A validation pass beside a loader that prefetches: ms", "own-data-beside.mjs", PASSES, "alone");
}
