// One tarball in fresh projects: with no bundler, from a CDN, with Vite and webpack; on a page and in a worker; in Chromium and Firefox.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { promisify } from "node:util";
import * as vite8 from "vite";
import * as vite6 from "vite6";
import * as vite7 from "vite7";
import webpack from "webpack";
import { ISOLATION, serve } from "../../scripts/serve.mjs";
import { ROOT, launch } from "../support/chromium.mjs";
import { reportFromFirefox } from "../support/firefox.mjs";
import { GOLDEN } from "../support/golden.mjs";
import { textOf } from "../support/manual.mjs";
import { freshProject } from "../support/project.mjs";

const [project, browser] = [freshProject(), await launch()];
after(() => browser.close());

const SOURCES = {
  ...Object.fromEntries(
    ["consumer.mjs", "digest.mjs"].map((name) => [name, readFileSync(`${ROOT}/tests/support/${name}`, "utf8")]),
  ),
  "index.html": '<!doctype html><script type="module" src="./main.js"></script>',
  "inner.js": 'import { result } from "./consumer.mjs"; result.then((text) => postMessage(text));',
  "main.js": `import { result } from "./consumer.mjs";
    const worker = new Worker(new URL("./inner.js", import.meta.url), { type: "module" });
    const inner = new Promise((resolve) => (worker.onmessage = worker.onerror = (event) => resolve(event.data)));
    Promise.all([result, inner]).then((results) => {
      globalThis.results = results;
      if (location.hash) fetch(location.hash.slice(1), { method: "POST", mode: "cors", body: JSON.stringify(results) });
    });`,
};

function write(folder, sources = {}) {
  cpSync(`${ROOT}/tests/images`, `${folder}/images`, { recursive: true });
  cpSync(`${ROOT}/tests/support/module.mjs`, `${folder}/module.mjs`);
  for (const [name, text] of Object.entries(sources)) writeFileSync(`${folder}/${name}`, text);
  return folder;
}

write(project, SOURCES);
const DIST = `${project}/node_modules/batchline/bindings-wasm/dist`;
const importingFrom = (url) =>
  Object.fromEntries(
    Object.entries(SOURCES).map(([name, text]) => [name, text.replace('"batchline"', `"${url}/index.js"`)]),
  );
const plain = write(`${project}/plain`, importingFrom("/batchline"));
cpSync(DIST, `${plain}/batchline`, { recursive: true });

const cdn = await serve(DIST, { isolated: false, headers: { "Access-Control-Allow-Origin": "*" } });
after(() => cdn.close());
const remote = write(`${project}/remote`, importingFrom(cdn.url));

/** The manual's two policies. The page's own worker needs `'self'`. */
const [OWN_POLICY, CDN_POLICY] = textOf("docs/javascript.md")
  .match(/script-src [^`]+/g)
  .map((policy) => policy.replaceAll("https://cdn.example", cdn.url).replace("worker-src blob:", "$& 'self'"))
  .map((policy) => ({ "Content-Security-Policy": `default-src 'none'; ${policy}` }));

const withVite = (name, vite) => ({
  [`${name}'s build`]: async () => {
    await vite.build({ root: project, logLevel: "error", build: { outDir: name } });
    return (isolated) => serve(write(`${project}/${name}`), { isolated, headers: OWN_POLICY });
  },
  [`${name}'s dev server`]: () => async (isolated) => {
    const server = await vite.createServer({
      root: project,
      logLevel: "error",
      optimizeDeps: { entries: "index.html", force: true },
      server: { host: "127.0.0.1", headers: isolated ? ISOLATION : {} },
    });
    return { url: (await server.listen()).resolvedUrls.local[0], close: () => server.close() };
  },
});

const expected = (isolated) =>
  Array(2).fill(
    [isolated ? "threads" : "workers", "workers", "inline"].map((mode) => `${mode} ${GOLDEN.images}, `).join("") +
      "module 0,0,0",
  );

/** Each builds the project with no settings for batchline, and gives a way to serve it. */
const TOOLS = {
  "no bundler": () => (isolated) => serve(plain, { isolated }),
  "the manual's Content-Security-Policy": () => (isolated) => serve(plain, { isolated, headers: OWN_POLICY }),
  "the package on another origin": () => (isolated) => serve(remote, { isolated }),
  "another origin and its policy": () => (isolated) => serve(remote, { isolated, headers: CDN_POLICY }),
  ...withVite("Vite 6", vite6),
  ...withVite("Vite 7", vite7),
  ...withVite("Vite 8", vite8),
  webpack: async () => {
    const stats = await promisify(webpack)({
      context: project,
      entry: "./main.js",
      mode: "production",
      performance: false,
      output: { path: `${project}/webpack` },
    });
    assert.ok(!stats.hasErrors() && !stats.hasWarnings(), stats.toString());
    return (isolated) =>
      serve(write(`${project}/webpack`, { "index.html": '<script src="./main.js"></script>' }), { isolated });
  },
};

for (const [tool, prepare] of Object.entries(TOOLS)) {
  test(`with ${tool}, Chromium runs every mode, with and without COOP/COEP`, async () => {
    // Vite sets this, and the next tool in the same process would go by it.
    delete process.env.NODE_ENV;
    const start = await prepare();
    for (const isolated of [true, false]) {
      const [server, page] = [await start(isolated), await browser.newPage()];
      try {
        await page.goto(server.url);
        assert.deepEqual(await (await page.waitForFunction(() => globalThis.results)).jsonValue(), expected(isolated));
      } finally {
        await page.close();
        await server.close();
      }
    }
  });
}

for (const isolated of [true, false]) {
  test(`Firefox runs every mode from another origin, ${isolated ? "with" : "without"} COOP/COEP`, async (context) => {
    const server = await serve(remote, { isolated });
    context.after(server.close);
    assert.deepEqual(await reportFromFirefox(`${server.url}/`), expected(isolated));
  });
}
