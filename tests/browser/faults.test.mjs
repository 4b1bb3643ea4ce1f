// Each fault ends in a clear error, and a resume from the last checkpoint loses and repeats nothing.
import assert from "node:assert/strict";
import { cpSync, mkdtempSync, rmSync, truncateSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, test } from "node:test";
import { ROOT, launch, withPage } from "../support/chromium.mjs";
import { misbehave } from "../support/servers.mjs";

const [browser, server, folder] = [await launch(), await misbehave(), mkdtempSync(`${tmpdir()}/batchline-`)];
after(() => [server.close(), browser.close(), rmSync(folder, { recursive: true })]);

const cause = (page, name, given) =>
  page.evaluate(async ([name, given]) => (await import("/tests/support/faults.mjs"))[name](given), [name, given]);

test("exhausted memory", () =>
  withPage(browser, {}, async (page) =>
    assert.match(await cause(page, "exhaustedMemory"), /^MEMORY: .*out of memory/),
  ));

for (const isolated of [true, false]) {
  test(`a server that stalls, a worker that ends, and a file that is cut short, ${isolated ? "with" : "without"} COOP/COEP`, () =>
    withPage(browser, { isolated }, async (page) => {
      assert.match(await cause(page, "stalledServer", [server.url, "timeout"]), /^TIMEOUT: sample \d+/);
      assert.match(await cause(page, "stalledServer", [server.url, "closing"]), /^CLOSED/);
      await server.untilNoneStalls();
      assert.match(await cause(page, "endedWorker"), /^CRASHED: .*a worker died/);

      await page.evaluate(() =>
        document.documentElement.append(Object.assign(document.createElement("input"), { type: "file" })),
      );
      await page.exposeFunction("cut", () => truncateSync(`${folder}/photo.jpg`, 100));
      await page.exposeFunction("choose", async () => {
        cpSync(`${ROOT}/tests/images/cat/baseline.jpg`, `${folder}/photo.jpg`);
        await page.setInputFiles("input", []);
        await page.setInputFiles("input", `${folder}/photo.jpg`);
      });
      const error = await page.evaluate(async () => {
        const [{ fromImages }, { resumesAfter }] = [
          await import("batchline"),
          await import("/tests/support/resuming.mjs"),
        ];
        const open = () =>
          globalThis.choose().then(() => fromImages(Array(30).fill(document.querySelector("input").files[0])));
        return resumesAfter(open, { workers: 2 }, globalThis.cut);
      });
      assert.match(error, /^IO: sample \d+ \(photo.jpg\)/);
    }));
}
