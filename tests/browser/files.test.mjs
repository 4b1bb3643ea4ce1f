import assert from "node:assert/strict";
import { mkdirSync, rmSync } from "node:fs";
import { after, test } from "node:test";
import { ROOT, launch, rendererBytes, withPage } from "../support/chromium.mjs";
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
    const bytes = await rendererBytes(browser);
    context.diagnostic(`${Math.round(bytes / 1e6)} MB`);
    assert.ok(bytes < LARGE.mostBytes);
  });
});
