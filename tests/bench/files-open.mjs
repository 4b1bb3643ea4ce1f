// As files-open.cpp, in Node.
import { readFileSync } from "node:fs";
import { fromPipeline } from "batchline";

for (let left = Number(process.argv[3]); left > 0; left--) {
  const start = process.cpuUsage();
  const data = await fromPipeline(process.argv[2]);
  const { user, system } = process.cpuUsage(start);
  const peak = 1024 * readFileSync("/proc/self/status", "utf8").match(/VmHWM:\s*(\d+)/)[1];
  if (left === 1) console.log(data.length, data.name(data.length - 1), (user + system) / 1e6, peak);
}
