// The time from a fresh tab's first line to W3's first batch, beside hand-written workers.
import { launch, withPage } from "../support/chromium.mjs";
import { photos } from "./images.mjs";
import { medians, table } from "./report.mjs";

/** This runs in the page. The files are there as Blobs before the clock starts, as they are once a user has dropped them. */
async function untilFirstBatch([who, build]) {
  const get = async (at) => (await fetch(`/target/bench/photos-usual/${String(at).padStart(4, "0")}.jpg`)).blob();
  const blobs = await Promise.all(Array.from({ length: 256 }, (_, at) => get(at)));
  const { check, VALUES } = await import("/tests/bench/images-check.mjs");
  const start = performance.now();
  let batch;
  if (who === "by hand") {
    // Each worker makes half of the batch.
    const half = (at) => {
      const worker = new Worker("/tests/bench/images-worker.mjs", { type: "module" });
      const own = new Float32Array(VALUES / 2);
      worker.postMessage({ blobs: blobs.slice(at, at + 32), batch: own }, [own.buffer]);
      return new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data)));
    };
    batch = new Float32Array(VALUES);
    (await Promise.all([0, 32].map(half))).forEach((own, at) => batch.set(own, at * own.length));
  } else {
    const { DataLoader, channelsFirst, fromImages, normalize, randomFlip, randomResizedCrop } = await import(build);
    const standardise = normalize({ scale: 1 / 255, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] });
    const steps = [randomResizedCrop(224), randomFlip(), standardise, channelsFirst()];
    const data = (await fromImages(blobs)).transform("image", ...steps);
    const loader = await DataLoader.create(data, { batchSize: 64, shuffle: true, workers: 2 });
    batch = (await loader[Symbol.asyncIterator]().next()).value.fields.image.data;
  }
  const milliseconds = performance.now() - start;
  check(batch);
  return milliseconds;
}

export async function firstBatchInTab(build = "batchline") {
  photos();
  const [browser, lines] = [await launch(), []];
  try {
    for (let round = 0; round < 5; round++) {
      for (const [name, who, isolated] of [
        ["hand-written workers", "by hand", true],
        ["batchline", "batchline", true],
        ["batchline, without COOP/COEP", "batchline", false],
      ])
        lines.push(
          `${name}\t${await withPage(browser, { isolated }, (page) => page.evaluate(untilFirstBatch, [who, build]))}`,
        );
    }
  } finally {
    await browser.close();
  }
  table("W3: ms to the first batch in a fresh tab, with nothing in its cache", medians(lines.join("\n")));
}
