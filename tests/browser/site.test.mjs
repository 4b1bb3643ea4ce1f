// Drives each page of the site, served from a sub-folder. SCREENSHOTS names a folder for pictures of them.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, test } from "node:test";
import { ROOT, launch, withPage } from "../support/chromium.mjs";

const [browser, folder] = [await launch(), mkdtempSync(`${tmpdir()}/batchline-`)];
after(() => [browser.close(), rmSync(folder, { recursive: true })]);

const HTML = "<img src=x onerror=alert(1)>";
mkdirSync(`${folder}/photos`);
cpSync(`${ROOT}/tests/images/cat`, `${folder}/photos/${HTML}`, { recursive: true });
cpSync(`${ROOT}/tests/images/dog`, `${folder}/photos/dog`, { recursive: true });
writeFileSync(`${folder}/photos/dog/${HTML}.jpg`, "no photograph");
writeFileSync(`${folder}/${HTML}.csv`, `${HTML};kind\n1,5;${HTML}\n2,5;b\n`);

const text = async (page, selector, pattern) => {
  const found = page.locator(selector).filter({ hasText: pattern }).first();
  return (await found.textContent({ timeout: 60_000 })).match(pattern);
};

async function press(page, selector) {
  await page.locator(`${selector}:enabled`).focus();
  await page.keyboard.press("Enter");
}

/** As the system does it, so that a folder can be dropped. */
async function drop(page, path) {
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files: [path], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"])
    await session.send("Input.dispatchDragEvent", { type, x: 400, y: 250, data });
}

const PAGES = {
  async index(page, look) {
    await text(page, "#status", /Ready/);
    await look("empty");
    await press(page, "#start");
    await text(page, "#accuracy", /^(8[5-9]|9\d)\./);
    await look("training");
    await page.reload();
    const [, restored] = await text(page, "#status", /Restored at batch ([1-9]\d*) of epoch 1/);
    await page.waitForFunction(
      (from) => parseInt(document.querySelector("#batch").textContent) > from,
      Number(restored),
    );
    await page.$eval("#start", (button) => [button.click(), button.click()]);
    await text(page, "#status", /Paused/);
    const [, paused] = await text(page, "#batch", /(\d+) of/);
    // One loss for each batch: none was lost or repeated over the reload.
    assert.equal((await page.getAttribute("#losses", "points")).split(" ").length, Number(paused));
    await press(page, "#forget");
    await text(page, "#status", /Ready/);
  },

  async data(page, look) {
    await look("empty");
    await press(page, "#some-pictures");
    await text(page, "#status", /24 pictures in 3 classes. Batch 1 of 2, epoch 1/);
    await look("pictures");
    await page.uncheck("#crop");
    await text(page, "#code", /centerCrop\(160\)/);
    await page.locator("#batch figure").first().waitFor();
    await drop(page, `${folder}/photos`);
    await text(page, "#status", /5 pictures in 2 classes/);
    assert.deepEqual((await page.locator("figcaption").allTextContents()).sort(), [HTML, HTML, "dog", "dog"]);
    assert.ok((await page.textContent("#skipped")).includes(`dog/${HTML}.jpg`));
    await press(page, "#next");
    await text(page, "#status", /epoch 2/);
    await page.setInputFiles("#files", `${folder}/${HTML}.csv`);
    await text(page, "#status", /2 of 2 rows/);
    assert.deepEqual(await page.locator("#batch th").allTextContents(), ["y (kind)", HTML]);
    assert.equal(await page.locator("img").count(), 0);
    await press(page, "#a-table");
    await text(page, "#status", /flats.csv/);
    await page.selectOption("#label", "area");
    await text(page, "#shapes", /x: float32 \[12, 6\] · y: float32 \[12\]/);
    await look("table");
    await page.setInputFiles("#files", {
      name: "broken.csv",
      mimeType: "text/csv",
      buffer: Buffer.from("a,b\n1,2\n3,4\n5\n"),
    });
    await text(page, "#error", /broken.csv.*row 4/);
    await look("error");
    await page.setInputFiles("#files", {
      name: "old.data",
      mimeType: "text/plain",
      buffer: Buffer.from("é,y,notes\n1,u,\n2,v,\n", "latin1"),
    });
    await text(page, "#error", /give its encoding/);
    await page.selectOption("#encoding", "windows-1252");
    await text(page, "#status", /2 of 2 rows are complete. Left out .*: notes/);
  },

  async inside(page, look) {
    await page.locator("#crew .busy").first().waitFor();
    await page.locator("#ring .held").first().waitFor({ timeout: 60_000 });
    await page.locator("#delivered li").nth(5).waitFor();
    await look("running");
    const order = (await page.locator("#delivered b").allTextContents()).map((name) => Number(name.slice(1)));
    assert.deepEqual(
      order,
      order.toSorted((a, b) => b - a),
    );
    await page.focus("#workers");
    await page.keyboard.press("Home");
    await page.waitForFunction(() => document.querySelectorAll("#crew li").length === 1);
    await text(page, "#verdict", /loader is the bottleneck.*add workers/);
    await page.fill("#depth", "2");
    await page.uncheck("#ordered");
    await press(page, "#pause");
    await page.waitForFunction(() => document.querySelector("#ring").textContent.replace(/#\d+/g, "") === "readyready");
  },

  async race(page, look) {
    await look("empty");
    await press(page, "#start");
    await text(page, "#status", /batchline ran at [\d.]+×/);
    assert.match((await page.locator("#rows td").allTextContents()).join(" "), /^([1-9][\d,]* \d+ ms ?){3}$/);
    await look("done");
  },

  async volumes(page, look) {
    await look("empty");
    await drop(page, "/usr/share/mricron/templates/ch2.nii.gz");
    await text(page, "#status", /181 × 217 × 181/);
    await look("scan");
    await press(page, "#example");
    await text(page, "#status", /made-up head/);
    await text(page, "#difference", /difference from the original is 0\.$/);
    assert.equal(await page.locator("canvas").count(), 3 + 8 + 3);
    await page.setInputFiles("#files", `${folder}/${HTML}.csv`);
    assert.ok((await text(page, "#error", /.*not a NIfTI file/))[0].startsWith(HTML));
  },
};

for (const isolated of [true, false]) {
  for (const [name, drive] of Object.entries(PAGES)) {
    test(`${name}.html ${isolated ? "with" : "without"} COOP/COEP`, () => {
      const modules = new Set();
      const before = (page) =>
        page
          .context()
          .on("request", (request) => /\.wasm$/.test(request.url()) && modules.add(request.url().split("/").pop()));
      return withPage(
        browser,
        { folder: `${ROOT}/target`, path: `/www/${name}.html`, isolated, before },
        async (page) => {
          await drive(page, async (state) => {
            for (const width of [360, 1100]) {
              await page.setViewportSize({ width, height: 720 });
              assert.ok(
                await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
                `${state} is wider than ${width}`,
              );
              if (process.env.SCREENSHOTS)
                await page.screenshot({
                  path: `${process.env.SCREENSHOTS}/${name}-${state}-${width}.png`,
                  fullPage: true,
                });
            }
          });
          assert.deepEqual([...modules], [isolated ? "threads.wasm" : "plain.wasm"]);
        },
      );
    });
  }
}
