import { readFileSync, writeFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { launch, withPage } from "../support/chromium.mjs";
import { run } from "../support/node.mjs";
import { FASHION, OUT, compile } from "./programs.mjs";
import { best, judge, medians, ratio, table } from "./report.mjs";

export async function dense() {
  for (const [name, file] of Object.entries({ images: "images-idx3", labels: "labels-idx1" })) {
    writeFileSync(`${OUT}/${name}.idx`, gunzipSync(readFileSync(`${FASHION}/train-${file}-ubyte.gz`)));
  }
  const native = medians(
    run(compile("tests/bench/dense.cpp", { libtorch: true }), [`${OUT}/images.idx`, `${OUT}/labels.idx`]),
  );
  table("W2 dense, C: samples a second", native);
  ratio("W2 in C against index_select", best(native, "batchline") / best(native, "libtorch"), 2.6);
  ratio("W2 in C against the tuned loop", best(native, "batchline") / best(native, "tuned"), 0.9);

  const browser = await launch();
  const race = (page) => page.evaluate(async () => (await import("/tests/bench/dense-page.mjs")).race());
  try {
    const { allocations, ...rates } = medians(await withPage(browser, { isolated: true }, race));
    table(`W2 dense, Chromium ${browser.version()}: samples a second`, rates);
    ratio("W2 in Chromium, kept", rates["batchline, kept"] / rates["plain loop into fresh arrays"], 1.5);
    ratio("W2 in Chromium, released", rates["batchline, released"] / rates["plain loop into one array"], 3.6);
    ratio("W2 in Chromium, borrowed", rates["batchline, borrowed"] / rates["plain loop into one array"], 4);
    judge("W2 allocations after warm-up", allocations, 0, allocations === 0);
    const plain = medians(await withPage(browser, { isolated: false }, race));
    delete plain.allocations;
    table("W2 dense, Chromium without COOP/COEP", plain);
  } finally {
    await browser.close();
  }
}
