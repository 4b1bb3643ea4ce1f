// Runs every test of tests/js in Chromium, with and without shared memory, and those that only a page can show.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { after, test } from "node:test";
import { ROOT, launch, withPage } from "../support/chromium.mjs";
import { GOLDEN } from "../support/golden.mjs";

const browser = await launch();
after(() => browser.close());

for (const isolated of [true, false]) {
  for (const file of readdirSync(`${ROOT}/tests/js`)) {
    test(`${file} ${isolated ? "with" : "without"} COOP/COEP`, (suite) =>
      withPage(browser, { isolated }, async (page) => {
        const names = await page.evaluate(async (file) => {
          await import(`/tests/js/${file}`);
          return (await import("node:test")).tests.map(({ name }) => name);
        }, file);
        assert.ok(names.length > 0);
        assert.equal(await page.evaluate(() => crossOriginIsolated), isolated);
        for (const [at, name] of names.entries()) {
          await suite.test(name, () => page.evaluate(async (at) => (await import("node:test")).tests[at].body(), at));
        }
      }));
  }
}

async function loadNumbers() {
  const { DataLoader } = await import("batchline");
  const { numbers, order } = await import("/tests/support/helpers.mjs");
  try {
    const loader = await DataLoader.create(await numbers(3), { workers: 2 });
    return [loader.mode, await order(loader)];
  } catch (error) {
    return [error.code, error.message];
  }
}

test("where shared memory is refused, the batches come all the same and mode says how", async () => {
  const refuse = () => {
    WebAssembly.Memory = function () {
      throw new RangeError("could not allocate memory");
    };
  };
  const before = (page) => page.addInitScript(refuse);
  assert.deepEqual(await withPage(browser, { before }, (page) => page.evaluate(loadNumbers)), ["inline", [0, 1, 2]]);
});

for (const [file, code] of Object.entries({ "worker.js": "CRASHED", "threads.wasm": "IO" })) {
  test(`a missing ${file} is an error that names it`, async () => {
    const before = (page) => page.context().route(`**/${file}`, (route) => route.fulfill({ status: 404 }));
    const [actual, message] = await withPage(browser, { before }, (page) => page.evaluate(loadNumbers));
    assert.ok(actual === code && message.includes(file), message);
  });
}

async function loadImages() {
  const { DataLoader } = await import("batchline");
  const [data, options] = await (await import("/tests/support/golden.mjs")).CASES.images();
  const loader = await DataLoader.create(data, { ...options, workers: 2 }).catch((error) => error);
  if (!(loader instanceof DataLoader)) return `${loader.code}: ${loader.message}`;
  for await (const batch of loader) batch.release();
  return loader.close().then(() => loader.mode);
}

test("without COOP/COEP, a missing isolated-worker.js is an error that names it, and 50 loaders share one set of workers", async () => {
  const before = (page) => page.context().route("**/isolated-worker.js", (route) => route.fulfill({ status: 404 }));
  assert.match(
    await withPage(browser, { isolated: false, before }, (page) => page.evaluate(loadImages)),
    /^CRASHED.*isolated-worker\.js/,
  );
  await withPage(browser, { isolated: false }, async (page) => {
    for (let count = 0; count < 50; count++) assert.equal(await page.evaluate(loadImages), "workers");
    // One more reads Blobs and joins the parts of batches.
    assert.equal(page.workers().length, 3);
  });
});

test("a folder input and a directory handle give what the folder does", () =>
  withPage(browser, {}, async (page) => {
    await page.evaluate(() =>
      document.documentElement.append(
        Object.assign(document.createElement("input"), { type: "file", webkitdirectory: true }),
      ),
    );
    await page.setInputFiles("input", `${ROOT}/tests/images`);
    const digests = await page.evaluate(async () => {
      const { DataLoader } = await import("batchline");
      const { CASES, digest } = await import("/tests/support/golden.mjs");
      const [{ files }, root] = [document.querySelector("input"), await navigator.storage.getDirectory()];
      for (const file of files) {
        const folder = await root.getDirectoryHandle(file.webkitRelativePath.split("/")[1], { create: true });
        await file.stream().pipeTo(await (await folder.getFileHandle(file.name, { create: true })).createWritable());
      }
      return Promise.all(
        [files, [...files].reverse(), root].map(async (folder) =>
          digest(await DataLoader.create(...(await CASES.images(folder)))),
        ),
      );
    });
    assert.deepEqual(digests, Array(3).fill(GOLDEN.images));
  }));

test("50 loaders share one set of workers", () =>
  withPage(browser, {}, async (page) => {
    for (let count = 0; count < 50; count++) assert.deepEqual(await page.evaluate(loadNumbers), ["threads", [0, 1, 2]]);
    assert.equal(page.workers().length, 2);
  }));
