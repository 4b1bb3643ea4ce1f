// Segmentation from two folders, beside the same files in a tar and in a zip.
import { existsSync } from "node:fs";
import { launch, withPage } from "../support/chromium.mjs";
import { run } from "../support/node.mjs";
import { photos, race } from "./images.mjs";
import { contendersOf } from "./masks-loaders.mjs";
import { OUT, PEERS } from "./programs.mjs";
import { judge, medians, ratio, table } from "./report.mjs";

const [FOLDER, BATCHES] = [`${OUT}/pairs`, 15];

function report(where, rates) {
  table(`Images and masks, ${where}: pairs a second`, rates);
  ratio(`Two folders over a tar, ${where}`, rates.folders / rates.tar, 0.9);
}

async function inNode() {
  const paths = {
    tar: `${FOLDER}/pairs.tar`,
    image: `${FOLDER}/images`,
    mask: `${FOLDER}/masks`,
    zip: `${FOLDER}/pairs.zip`,
  };
  const [contenders, lines] = [Object.entries(await contendersOf(paths)), []];
  for (let round = -1; round < 5; round++) {
    for (const [name, take] of contenders) {
      const start = performance.now();
      await take(BATCHES);
      if (round >= 0) lines.push(`${name}\t${(64_000 * BATCHES) / (performance.now() - start)}`);
    }
  }
  report("Node", medians(lines.join("\n")));
}

export async function masks() {
  if (!existsSync(`${FOLDER}/pairs.zip`)) run(`${PEERS}/bin/python`, ["tests/bench/masks.py", photos(), FOLDER]);
  await inNode();
  const browser = await launch();
  try {
    for (const isolated of [true, false]) {
      const where = `Chromium ${isolated ? "with" : "without"} COOP/COEP`;
      const [rates, all] = await withPage(browser, { isolated }, (page) =>
        race(page, "/tests/bench/masks-page.mjs", () => BATCHES),
      );
      report(where, rates);
      for (const name of Object.keys(rates)) {
        const busy = all[`busy ${name}`];
        judge(`The page's thread in ${where}, ${name}`, `${(100 * busy).toFixed(1)}% busy`, "under 10%", busy < 0.1);
      }
    }
  } finally {
    await browser.close();
  }
}
