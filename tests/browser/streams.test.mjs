import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, withPage } from "../support/chromium.mjs";
import { range } from "../support/helpers.mjs";
import { mockHub } from "../support/hub.mjs";
import { listen } from "../support/servers.mjs";
import { noisyShard, streamThroughTab } from "../support/stream-tab.mjs";

const browser = await launch();
after(() => browser.close());

/** Runs in the page. It gives the count of the samples, and the sum of their labels. */
async function sumOfLabels([files, hub]) {
  const { DataLoader, fromTar } = await import("batchline");
  // A page has no HF_ENDPOINT, so this leads its requests to the mock.
  const toMock = (url, init) => fetch(url.replace("https://huggingface.co", hub), init);
  const data = await fromTar(files, { stream: true, fetch: toMock });
  let [samples, sum] = [0, 0];
  for await (const batch of await DataLoader.create(data, { batchSize: 32, shuffle: true })) {
    [samples, sum] = [samples + batch.size, batch.fields.label.data.reduce((total, label) => total + label, sum)];
    batch.release();
  }
  return [samples, sum];
}

// What the whole tab takes depends on when the browser collects its garbage, so the benchmarks measure that.
test("6 GB of gzipped shards stream through a tab, whose instance stays under 200 MB", async () => {
  const { error, samples, sum, fileBytes, instanceBytes } = await streamThroughTab();
  assert.deepEqual([error, samples, sum, fileBytes > 6e9], [undefined, 60_000, 60 * 499_500, true]);
  assert.ok(instanceBytes < 200e6, String(instanceBytes));
});

test("a page streams from the Hub", async (context) => {
  const files = Object.fromEntries(range(3).map((at) => [`${at}.tar`, noisyShard(4, 5000)]));
  const hub = await mockHub({ repository: "datasets/o/n", commits: { abc: files }, branches: { main: "abc" } });
  context.after(hub.close);
  await withPage(browser, {}, async (page) => {
    assert.deepEqual(await page.evaluate(sumOfLabels, ["hf://datasets/o/n/*.tar", hub.url]), [12, 18]);
  });
});

test("a page does not take its headers along to another origin", async (context) => {
  const cors = { "Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*, authorization" };
  const seen = [];
  const other = await listen((request, response) => {
    seen.push(request.headers["x-key"] ?? request.headers.authorization);
    response.writeHead(200, cors).end("a\n1\n");
  });
  const first = await listen((request, response) =>
    response.writeHead(request.method === "OPTIONS" ? 204 : 302, { ...cors, Location: `${other.url}/a.csv` }).end(),
  );
  context.after(() => [first.close(), other.close()]);
  await withPage(browser, {}, async (page) => {
    const read = async ([url, headers]) =>
      (await import("batchline")).fromCsv(url, { headers }).then(({ length }) => length, String);
    assert.match(await page.evaluate(read, [`${first.url}/a.csv`, { "X-Key": "secret" }]), /the server redirects/);
    assert.equal(await page.evaluate(read, [`${first.url}/a.csv`, { Authorization: "secret" }]), 1);
  });
  assert.deepEqual(new Set(seen), new Set([undefined]));
});
