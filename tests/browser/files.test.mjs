import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { after, test } from "node:test";
import { ROOT, launch, withPage } from "../support/chromium.mjs";
import { LARGE, readFarEnd, writeLargeShard } from "../support/large.mjs";
import { SERVERS, misbehave, readTokensAt } from "../support/servers.mjs";

const [browser, server] = [await launch(), await misbehave()];
after(() => [server.close(), browser.close()]);

test("servers of another origin that misbehave", (suite) =>
  withPage(browser, {}, async (page) => {
    for (const [path, [, inNode = "right", words = inNode]] of Object.entries(SERVERS)) {
      await suite.test(`${path}: ${words}`, async () => {
        const result = await page.evaluate(readTokensAt, `${server.url}/${path}`);
        assert.ok(result.includes(words), result);
      });
    }
  }));

/** The most memory that any renderer has had of its own. */
async function rendererBytes() {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  const status = processInfo
    .filter(({ type }) => type === "renderer")
    .map(({ id }) => readFileSync(`/proc/${id}/status`, "utf8"));
  const kilobytes = (text, name) => Number(text.match(new RegExp(`${name}:\\s*(\\d+)`))[1]);
  return 1024 * Math.max(...status.map((text) => kilobytes(text, "VmHWM") - kilobytes(text, "RssFile")));
}

test("a token file of over 4 GiB is right at its far end, as a File and as a URL, in under 256 MB", async (context) => {
  mkdirSync(`${ROOT}/target/large`, { recursive: true });
  context.after(() => rmSync(`${ROOT}/target/large`, { recursive: true }));
  writeLargeShard(`${ROOT}/target/large/shard`);
  await withPage(browser, {}, async (page) => {
    await page.evaluate(() =>
      document.documentElement.append(Object.assign(document.createElement("input"), { type: "file" })),
    );
    await page.setInputFiles("input", `${ROOT}/target/large/shard`);
    for (const file of [
      await page.evaluateHandle(() => document.querySelector("input").files[0]),
      "/target/large/shard",
    ]) {
      assert.deepEqual(await page.evaluate(readFarEnd, file), [LARGE.samples, 2, 1025]);
    }
    const bytes = await rendererBytes();
    context.diagnostic(`${Math.round(bytes / 1e6)} MB`);
    assert.ok(bytes < LARGE.mostBytes);
  });
});
