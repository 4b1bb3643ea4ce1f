// W8, W9, and photographs from a cache.
import { run } from "../support/node.mjs";
import { photos } from "./images.mjs";
import { PEERS, compile } from "./programs.mjs";
import { best, ratio, rounds, table } from "./report.mjs";

const PAIRS = [
  ["ch2", "aal"],
  ["inia19-t1-brain", "inia19-NeuroMaps"],
];
const SCANS = Array.from({ length: 16 }, (_, at) => PAIRS[at % 2])
  .flat()
  .map((name) => `/usr/share/mricron/templates/${name}.nii.gz`);

/** Each program prints the rate of each of its epochs. This gives the medians of the first, and of the others' best. */
function race(workload, files, peers) {
  const commands = {
    ...Object.fromEntries(
      peers.map((peer) => [
        peer,
        ["env", "OMP_NUM_THREADS=1", `${PEERS}/bin/python`, "tests/bench/recipes_peers.py", peer],
      ]),
    ),
    "batchline, C": [compile("tests/bench/recipes.cpp"), workload],
    "batchline, Node": [process.execPath, "tests/bench/recipes-node.mjs", workload],
  };
  const rates = rounds(() =>
    Object.entries(commands).flatMap(([name, [command, ...args]]) =>
      run(command, [...args, ...files])
        .split("\n")
        .map((rate, epoch) => `${epoch === 0 ? "first" : "later"} ${name}\t${rate}`),
    ),
  );
  return ["first", "later"].map((which) =>
    Object.fromEntries(Object.keys(commands).map((name) => [name, rates[`${which} ${name}`]])),
  );
}

function compare(name, rates, peer) {
  ratio(name.replace("$", "C"), rates["batchline, C"] / best(rates, peer), 2);
  ratio(name.replace("$", "Node"), rates["batchline, Node"] / best(rates, peer), 1.3);
}

export function augmentation() {
  const [, rates] = race("augment", [photos()], ["torchvision", "torchvision, bytes from the workers"]);
  table("W8 strong augmentation: images a second", rates);
  compare("W8 in $", rates, "torchvision");
}

export function scans() {
  for (const [at, rates] of race("scans", SCANS, ["MONAI", "MONAI, 2 workers"]).entries()) {
    table(`W9 scans, ${at ? "from the cache" : "the first epoch"}: patches a second`, rates);
    compare(`W9 in $, ${at ? "cached" : "first epoch"}`, rates, "MONAI");
  }
}

export function cachedPhotos() {
  const [first, later] = race("cached", [photos()], []);
  table("Resized photographs, the first epoch: images a second", first);
  table("The same from the cache", later);
  for (const name of Object.keys(first)) ratio(`The cache, ${name}`, later[name] / first[name], 5);
}
