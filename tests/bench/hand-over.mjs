import { run } from "../support/node.mjs";
import { compile } from "./programs.mjs";
import { judge, medians, ratio, table } from "./report.mjs";

export function handOver() {
  const program = compile("tests/bench/hand-over.cpp", { libtorch: true });
  const { idle, ...rates } = medians(run(program, []));
  table("W1 hand-over, C++, 2 workers: batches a second", rates);
  ratio("W1 at the default depth", rates["batchline, default depth"] / rates["libtorch, default depth"], 2);
  judge("W1 idle", `${(100 * idle).toFixed(2)}% of a core`, "under 1%", idle < 0.01);
  const pinned = medians(run("taskset", ["--cpu-list", "0", program]));
  delete pinned.idle;
  table("W1 with every thread on one core", pinned);
}
