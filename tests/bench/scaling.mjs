// How W3 goes with the workers, the cores and the samples, and what starting it costs.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { ROOT } from "../support/node.mjs";
import { contenders, figuresOf, photos } from "./images.mjs";
import { OUT, compile } from "./programs.mjs";
import { judge, median, ratio, rounds, table } from "./report.mjs";

function tenfold(folder) {
  const larger = `${OUT}/photos-tenfold`;
  for (let copy = 0; copy < 10 && !existsSync(`${larger}/9/2047.jpg`); copy++)
    cpSync(folder, `${larger}/${copy}`, { recursive: true });
  return larger;
}

export function scaling() {
  const [program, folder] = [compile("tests/bench/images.cpp"), photos()];
  const on = (cores, workers, files = folder) => [
    "taskset",
    "--cpu-list",
    `0-${cores - 1}`,
    program,
    files,
    String(workers),
  ];
  const cases = {
    "1 worker": on(2, 1),
    "2 workers": on(2, 2),
    "8 workers": on(2, 8),
    "1 worker on one core": on(1, 1),
    "2 workers on one core": on(1, 2),
    "2 workers, ten times the samples": on(2, 2, tenfold(folder)),
  };
  const { serial, ...rates } = rounds(() =>
    Object.entries(cases).map(([name, command]) => {
      const [rate, share] = figuresOf(command);
      return `${name}\t${rate}${name === "2 workers" ? `\nserial\t${share}` : ""}`;
    }),
  );
  table("W3 in C, on two cores: images a second", rates);
  console.log(`  The consumer's thread takes ${(100 * serial).toFixed(3)}% of the processor time.`);
  ratio("Two workers against one", rates["2 workers"] / rates["1 worker"], 1.8);
  ratio("Eight workers against two", rates["8 workers"] / rates["2 workers"], 0.85);
  ratio("Two workers against one, on one core", rates["2 workers on one core"] / rates["1 worker on one core"], 0.85);
  const change = rates["2 workers, ten times the samples"] / rates["2 workers"] - 1;
  judge("Ten times the samples", `${(100 * change).toFixed(1)}%`, "within 20%", Math.abs(change) < 0.2);
}

/** Of a process and its children, with shared pages counted once. */
function memoryBytes(pid) {
  try {
    const own = readFileSync(`/proc/${pid}/smaps_rollup`, "utf8").match(/^Pss:\s*(\d+)/m)[1];
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
    return children.reduce((sum, child) => sum + memoryBytes(child), 1024 * own);
  } catch {
    return 0; // It has just ended.
  }
}

async function watch([command, ...args]) {
  const [start, child] = [performance.now(), spawn(command, args, { cwd: ROOT, stdio: ["ignore", "pipe", "ignore"] })];
  let [firstMs, peak, timer] = [NaN, 0];
  child.stdout.once("data", () => {
    firstMs = performance.now() - start;
    timer = setInterval(() => (peak = Math.max(peak, memoryBytes(child.pid))), 50);
  });
  const [status] = await once(child, "close");
  clearInterval(timer);
  if (status !== 0) throw new Error(`${command} ${args.join(" ")} failed`);
  return [firstMs, peak / 1e6];
}

export async function start() {
  const [times, peaks] = [{}, {}];
  for (const [name, command] of Object.entries(contenders(photos()))) {
    const runs = [];
    for (let round = 0; round < 5; round++) runs.push(await watch(command));
    [times[name], peaks[name]] = [0, 1].map((at) => median(runs.map((run) => run[at])));
  }
  table("W3: ms from the start of the process to the first batch", times);
  table("W3: peak memory in MB", peaks);
}
