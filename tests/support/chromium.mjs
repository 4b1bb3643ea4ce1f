// Opens the checkout's pages in headless Chromium: the one that CHROMIUM names, or the one on PATH.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { serve } from "../../scripts/serve.mjs";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

export function launch(flags = []) {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", ...flags] });
}

/** Runs `body` with a fresh page. By default its import map knows batchline, and stands in for Node's test modules. */
export async function withPage(browser, { folder = ROOT, path = "/tests/support/page.html", isolated, before }, body) {
  const server = await serve(folder, { isolated });
  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  try {
    await before?.(page);
    await page.goto(server.url + path);
    const result = await body(page);
    if (errors.length > 0) throw errors[0];
    return result;
  } finally {
    await page.close();
    server.close();
  }
}

/** The most memory that any of the browser's renderers has had of its own. */
export async function rendererBytes(browser) {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  const status = processInfo
    .filter(({ type }) => type === "renderer")
    .map(({ id }) => readFileSync(`/proc/${id}/status`, "utf8"));
  const kilobytes = (text, name) => Number(text.match(new RegExp(`${name}:\\s*(\\d+)`))[1]);
  return 1024 * Math.max(...status.map((text) => kilobytes(text, "VmHWM") - kilobytes(text, "RssFile")));
}
