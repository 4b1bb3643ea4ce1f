// Drives the site's pages, apart from "Your data".
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { serve } from "../../scripts/serve.mjs";
import { ROOT, launch } from "../support/chromium.mjs";
import { reportFromFirefox } from "../support/firefox.mjs";
import { HTML, drop, onSite, press, text } from "../support/site.mjs";

const [browser, folder] = [await launch(), mkdtempSync(`${tmpdir()}/batchline-`)];
after(() => [browser.close(), rmSync(folder, { recursive: true })]);
writeFileSync(`${folder}/${HTML}.csv`, "a,b\n1,2\n");

/** Runs in the page. It stores the model again, with the losses and the checkpoint of a run that has ended. */
async function finishTraining() {
  const [tf, { DataLoader }, { mnist }] = await Promise.all(
    ["@tensorflow/tfjs", "batchline", "./js/mnist.js"].map((name) => import(name)),
  );
  const [store] = Object.keys(await tf.io.listModels());
  const [model, loader] = [
    await tf.loadLayersModel(store),
    await DataLoader.create(await mnist("train"), { shuffle: true }),
  ];
  loader.epoch = 5;
  const losses = Array.from({ length: 5 * 938 }, (_, at) => (0.3 + Math.random()) * (0.1 + 20 / (at + 10)));
  model.setUserDefinedMetadata({ checkpoint: [...loader.save()], losses, running: false });
  await model.save(store, { includeOptimizer: true });
}

const PAGES = {
  async index(page, look) {
    const [, tarball] = await text(page, "#install", /^npm install (http.*)$/);
    writeFileSync(`${folder}/package.json`, "{}");
    const options = { cwd: folder, env: { ...process.env, npm_config_noproxy: "127.0.0.1" } };
    await promisify(execFile)("npm", ["install", "--no-audit", "--allow-remote=all", tarball], options);
    assert.ok(existsSync(`${folder}/node_modules/batchline/bindings-wasm/dist/threads.wasm`));
    assert.ok((await page.locator(".chart .bar").count()) > 10);
    await text(page, "pre", /fromImages/);
    await look("home");
    await page.click("text=Read the manual");
    await text(page, "h1", /Manual/);
    await look("manual");
    for (const link of await page.$$eval(".manual nav a", (links) => links.map(({ href }) => href))) {
      await page.goto(link);
      assert.equal(await page.locator(".manual nav [aria-current]").count(), 1, link);
      await look(link.match(/(\w+)\.html/)[1]);
    }
  },

  async train(page, look) {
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
    await text(page, "#averaged", new RegExp(`^${paused} batches`));

    await page.evaluate(finishTraining);
    await page.reload();
    await text(page, "#status", /finished/);
    assert.deepEqual([await page.textContent("#epoch"), await page.textContent("#batch")], ["5 of 5", "938 of 938"]);
    assert.equal((await page.getAttribute("#losses", "points")).split(" ").length, 100);
    await look("finished");

    await press(page, "#forget");
    await text(page, "#status", /Ready/);
    await press(page, "#start");
    await text(page, "#accuracy", /^[5-9]\d\./);
    const second = await page.context().newPage();
    await second.goto(page.url());
    await text(second, "#status", /Restored/);
    await press(second, "#forget");
    for (const tab of [page, second]) await text(tab, "#status", /Ready/);
    await second.reload();
    await text(second, "#status", /Ready/);
  },

  async inside(page, look) {
    await page.locator("#pool .busy").first().waitFor();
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
    await page.waitForFunction(() => document.querySelectorAll("#pool li").length === 1);
    await text(page, "#verdict", /loader is the bottleneck.*add workers/);
    await page.fill("#maxJobs", "2");
    await page.uncheck("#enforceOrdering");
    await press(page, "#pause");
    await page.waitForFunction(() => document.querySelector("#ring").textContent.replace(/#\d+/g, "") === "readyready");
    await text(page, "#busy", /^0\.0%/);
    await text(page, "#verdict", /model is the bottleneck/);
    await page.click("text=Race");
    await page.goBack();
    await page.locator("#pool li").first().waitFor();
    const counts = await Promise.all(["#pool li", "#ring li"].map((boxes) => page.locator(boxes).count()));
    assert.deepEqual(counts.map(String), [await page.inputValue("#workers"), await page.inputValue("#maxJobs")]);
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
  const headers = `${isolated ? "with" : "without"} COOP/COEP`;
  for (const [name, drive] of Object.entries(PAGES)) {
    test(`${name}.html ${headers}`, async () => {
      const expected = name === "index" ? [] : [isolated ? "threads.wasm" : "plain.wasm"];
      assert.deepEqual(await onSite(browser, name, isolated, drive), expected);
    });
  }

  test(`Firefox shows the home page and the visitor's data ${headers}`, async (context) => {
    const server = await serve(ROOT, { isolated });
    context.after(server.close);
    const [install, ...shown] = await reportFromFirefox(`${server.url}/tests/support/site.html`);
    assert.match(install, /^npm install http:.*\/batchline-.*\.tgz$/);
    assert.match(shown.join(), /^image: uint8 \[12, 160, 160, 3\].*,12,audio: float32 \[12, 64, 151\].*,12$/);
  });
}

test("every link on the site leads to a file, and to an anchor that is there", () => {
  const site = `${ROOT}/target/www`;
  const pages = readdirSync(site, { recursive: true }).filter((path) => path.endsWith(".html"));
  assert.ok(pages.length > 25);
  for (const page of pages) {
    const html = readFileSync(`${site}/${page}`, "utf8");
    for (const [link, path, anchor] of html.matchAll(/ (?:href|src)="(?!\w+:)([^"#]*)#?([^"]*)"/g)) {
      const target = readFileSync(join(site, path ? join(dirname(page), path) : page), "utf8");
      assert.ok(!anchor || target.includes(`id="${anchor}"`), `${page}:${link}`);
    }
  }
});
