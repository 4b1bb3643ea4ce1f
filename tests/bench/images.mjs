import { existsSync } from "node:fs";
import { launch, withPage } from "../support/chromium.mjs";
import { run } from "../support/node.mjs";
import { KEEP_FREED_PAGES, OUT, PEERS, compile } from "./programs.mjs";
import { judge, medians, ratio, rounds, table } from "./report.mjs";

const NATIVE_PEERS = ["Grain", "PyTorch", "SPDL", "DALI"];
const python = (...args) => run(`${PEERS}/bin/python`, args);

export function photos(kind = "usual") {
  const folder = `${OUT}/photos-${kind}`;
  if (!existsSync(`${folder}/${kind === "usual" ? "2047" : "0255"}.jpg`)) python("tests/bench/photos.py", folder, kind);
  return folder;
}

/** Each says when its first batch has come, and ends with a line of figures, the first of which is its rate. */
export const contenders = (folder) => ({
  ...Object.fromEntries(
    NATIVE_PEERS.map((peer) => [peer, [`${PEERS}/bin/python`, "tests/bench/images_peers.py", peer, folder]]),
  ),
  "batchline, C": [compile("tests/bench/images.cpp"), folder, "2"],
  "batchline, Node": [process.execPath, "tests/bench/images-node.mjs", folder],
});

export const figuresOf = ([command, ...args]) => run(command, args).split("\n").at(-1).split(" ").map(Number);

function ratesOf(commands) {
  const tuned = ([name, command]) => [
    name,
    name.startsWith("batchline") ? command : ["env", ...KEEP_FREED_PAGES, ...command],
  ];
  const all = Object.entries(commands).map(tuned);
  return rounds(() => all.map(([name, command]) => `${name}\t${figuresOf(command)[0]}`));
}

let fastestPeer;

export function imagesInC() {
  const rates = ratesOf(contenders(photos()));
  fastestPeer = Math.max(...NATIVE_PEERS.map((peer) => rates[peer]));
  table("W3 photographs, with malloc tuned for the peers: images a second", rates);
  ratio("W3 in C", rates["batchline, C"] / fastestPeer, 2);
  ratio("W3 in Node", rates["batchline, Node"] / fastestPeer, 1.3);
}

/** W3 on photographs of 12 megapixels, and the same photographs resized whole. */
export function largePhotos() {
  const { Grain, DALI, "batchline, C": inC, "batchline, Node": inNode } = contenders(photos("large"));
  const pillow = (how) => [`${PEERS}/bin/python`, "tests/bench/images_peers.py", "Pillow", photos("large"), how];
  const rates = ratesOf({
    Grain,
    DALI,
    "Pillow with draft": pillow("crop"),
    "batchline, C": inC,
    "batchline, C, scaled": [...inC, "scaled"],
    "batchline, Node, scaled": [...inNode, "scaled"],
    "Pillow with draft, whole": pillow("whole"),
    "batchline, C, scaled, whole": [...inC, "scaled", "whole"],
  });
  table("W3 on 12 megapixels: images a second", rates);
  ratio("W3 in C, 12 megapixels", rates["batchline, C"] / Math.max(rates.Grain, rates.DALI), 2);
  ratio("W3 in C, 12 megapixels, scaled", rates["batchline, C, scaled"] / rates["Pillow with draft"], 1);
  ratio("12 megapixels to 224 in C", rates["batchline, C, scaled, whole"] / rates["Pillow with draft, whole"], 1);
}

/** For each contender: its rate, the share of the time that the page's thread computed, and its long tasks in all. */
export async function race(
  page,
  module = "/tests/bench/images-page.mjs",
  batchesOf = (name) => (name === "tf.data" ? 8 : 32),
) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const busySeconds = async () =>
    (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  const bench = await page.evaluateHandle((path) => import(path), module);
  const take = (name, batches) =>
    bench.evaluate(
      async ({ contenders, longTasks }, [name, batches]) => {
        const start = performance.now();
        await contenders[name](batches);
        return [(performance.now() - start) / 1000, longTasks.filter(({ startTime }) => startTime > start).length];
      },
      [name, batches],
    );
  const [names, lines, longs] = [await bench.evaluate(({ contenders }) => Object.keys(contenders)), [], {}];
  for (const name of names) await take(name, batchesOf(name) / 2);
  for (let round = 0; round < 5; round++) {
    for (const name of names) {
      const [before, [seconds, long]] = [await busySeconds(), await take(name, batchesOf(name))];
      lines.push(
        `${name}\t${(64 * batchesOf(name)) / seconds}`,
        `busy ${name}\t${((await busySeconds()) - before) / seconds}`,
      );
      longs[`long ${name}`] = (longs[`long ${name}`] ?? 0) + long;
    }
  }
  const all = { ...medians(lines.join("\n")), ...longs };
  return [Object.fromEntries(names.map((name) => [name, all[name]])), all];
}

export async function imagesInChromium() {
  photos();
  const browser = await launch();
  try {
    for (const [isolated, targets] of [
      [true, { released: 1.8, borrowed: 1.8 }],
      [false, { released: 1.8 }],
    ]) {
      const [[rates, all], where] = [
        await withPage(browser, { isolated }, race),
        `Chromium ${isolated ? "with" : "without"} COOP/COEP`,
      ];
      table(`W3 images, ${where}: images a second`, rates);
      if (fastestPeer)
        console.log(
          `  Released, that is ${(rates["batchline, released"] / fastestPeer).toFixed(2)}× the fastest native peer.`,
        );
      for (const peer of ["tf.data", "by hand"])
        console.log(`  ${peer} keeps the page's thread ${(100 * all[`busy ${peer}`]).toFixed(0)}% busy.`);
      for (const [how, target] of Object.entries(targets)) {
        const [busy, long] = [all[`busy batchline, ${how}`], all[`long batchline, ${how}`]];
        ratio(
          `W3 in ${where.replace(" with COOP/COEP", "")}, ${how}`,
          rates[`batchline, ${how}`] / rates["by hand"],
          target,
        );
        judge(
          `The page's thread in ${where}, ${how}`,
          `${(100 * busy).toFixed(1)}% busy, ${long} tasks over 50 ms`,
          "under 10%, and none",
          busy < 0.1 && long === 0,
        );
      }
    }
  } finally {
    await browser.close();
  }
}
