import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { launch, rendererBytes, withPage } from "../support/chromium.mjs";
import { tar } from "../support/formats.mjs";
import { range } from "../support/helpers.mjs";
import { mockHub } from "../support/hub.mjs";
import { listen, ranged } from "../support/servers.mjs";

const browser = await launch();
after(() => browser.close());

/** Runs in the page. It gives the count of the samples, and the sum of their labels. */
async function sumOfLabels([files, hub]) {
  const { DataLoader, fromTar } = await import("batchline");
  // A page has no HF_ENDPOINT, so this leads its requests to the mock.
  const toMock = (url, init) => fetch(url.replace("https://huggingface.co", hub), init);
  const data = await fromTar(files, { stream: true, fetch: hub ? toMock : undefined });
  let [samples, sum] = [0, 0];
  for await (const batch of await DataLoader.create(data, { batchSize: 32, shuffle: true })) {
    [samples, sum] = [samples + batch.size, batch.fields.label.data.reduce((total, label) => total + label, sum)];
    batch.release();
  }
  return [samples, sum];
}

const shard = (count, bytes) =>
  tar(
    range(count).flatMap((i) => [
      [`${i}.bin`, randomBytes(bytes)],
      [`${i}.cls`, `${i}`],
    ]),
  );

test("6 GB of gzipped shards stream through a tab in under 300 MB", async (context) => {
  const file = gzipSync(shard(1000, 100_000), { level: 1 });
  const server = await listen((request, response) =>
    ranged(
      request,
      response.setHeader("Access-Control-Allow-Origin", "*").setHeader("Access-Control-Expose-Headers", "*"),
      { file },
    ),
  );
  context.after(server.close);
  assert.ok(60 * file.length > 6e9);
  await withPage(browser, { isolated: true }, async (page) => {
    assert.deepEqual(await page.evaluate(sumOfLabels, [`${server.url}/shard-{00..59}.tar.gz`]), [60_000, 60 * 499_500]);
    const bytes = await rendererBytes(browser);
    context.diagnostic(`${Math.round(bytes / 1e6)} MB`);
    assert.ok(bytes < 300e6);
  });
});

test("a page streams from the Hub", async (context) => {
  const files = Object.fromEntries(range(3).map((at) => [`${at}.tar`, shard(4, 5000)]));
  const hub = await mockHub({ repository: "datasets/o/n", commits: { abc: files }, branches: { main: "abc" } });
  context.after(hub.close);
  await withPage(browser, {}, async (page) => {
    assert.deepEqual(await page.evaluate(sumOfLabels, ["hf://datasets/o/n/*.tar", hub.url]), [12, 18]);
  });
});
