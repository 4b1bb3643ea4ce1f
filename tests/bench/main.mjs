// Runs each workload beside its peers, and prints the ratios against their targets. Usage: main.mjs [WORKLOAD...]
import { writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { chart } from "./chart.mjs";
import { dense } from "./dense.mjs";
import { files } from "./files.mjs";
import { firstBatchInTab } from "./first-batch.mjs";
import { handOver } from "./hand-over.mjs";
import { imagesInC, imagesInChromium, largePhotos } from "./images.mjs";
import { jitter } from "./jitter.mjs";
import { masks } from "./masks.mjs";
import { ownData } from "./own-data.mjs";
import { factors, patches } from "./patches.mjs";
import { OUT } from "./programs.mjs";
import { augmentation, cachedPhotos, scans } from "./recipes.mjs";
import { missed, ratios } from "./report.mjs";
import { scaling, start } from "./scaling.mjs";
import { memoryInTab, mixing, remoteShards } from "./shards.mjs";
import { speech } from "./speech.mjs";
import { text } from "./text.mjs";
import { wide } from "./wide/index.mjs";

const WORKLOADS = {
  w1: handOver,
  w2: dense,
  w3: imagesInC,
  w3page: imagesInChromium,
  w3large: largePhotos,
  masks,
  w4: patches,
  factors,
  w5: jitter,
  w6: text,
  w7: remoteShards,
  w8: augmentation,
  w9: scans,
  w10: speech,
  cache: cachedPhotos,
  tab: memoryInTab,
  mixing,
  scaling,
  start,
  starttab: firstBatchInTab,
  files,
  own: ownData,
  wide,
};
const asked = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(WORKLOADS);
const unknown = asked.find((name) => !(name in WORKLOADS));
if (unknown) throw new Error(`there is no workload ${unknown}; there are ${Object.keys(WORKLOADS).join(", ")}`);

console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
for (const name of asked) {
  const start = performance.now();
  try {
    await WORKLOADS[name]();
  } catch (error) {
    // A whole run is too long to lose.
    console.error(error);
    missed.push(`${name}, which FAILED`);
    process.exitCode = 1;
  }
  console.log(`  (${name} took ${Math.round((performance.now() - start) / 1000)} s)`);
}
writeFileSync(`${OUT}/ratios.svg`, chart(ratios.filter(({ name }) => /^W\d/.test(name))));
console.log(missed.length > 0 ? `\nTargets missed: ${missed.join("; ")}` : "\nEvery target is met.");
// A workload that has failed may have left a server or a browser open.
process.exit();
