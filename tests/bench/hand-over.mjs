import { run } from "../support/node.mjs";
import { compile } from "./programs.mjs";
import { judge, medians, ratio, table } from "./report.mjs";

export function handOver() {
  const program = compile("tests/bench/hand-over.cpp", { libtorch: true });
  const { idle, ...rates } = medians(run(program, []));
  table("W1 hand-over, C++, 2 workers: batches a second", rates);
  const against = (depth) => rates[`batchline, ${depth}`] / rates[`libtorch, ${depth}`];
  ratio("W1 at the default depth", against("default depth"), 20);
  const bare = rates["a bare ring, default depth"] / rates["libtorch, default depth"];
  console.log(`  A bare ring, which is no loader, gives ${bare.toFixed(2)}× there.`);
  ratio("W1 at depth 64", against("depth 64"), 1);
  judge("W1 idle", `${(100 * idle).toFixed(2)}% of a core`, "under 1%", idle < 0.01);
  const pinned = medians(run("taskset", ["--cpu-list", "0", program]));
  delete pinned.idle;
  table("W1 with every thread on one core", pinned);
}
