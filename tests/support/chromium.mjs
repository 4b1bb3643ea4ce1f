// Opens the checkout's pages in headless Chromium: the one that CHROMIUM names, or the one on PATH.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { serve } from "../../scripts/serve.mjs";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const FLAGS = ["--disable-gpu", "--disable-quic"];
const program = () => process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();

export function launch(flags = []) {
  return chromium.launch({ executablePath: program(), args: [...FLAGS, ...flags] });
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
  return mostBytesOf(processInfo.filter(({ type }) => type === "renderer").map(({ id }) => id));
}

/**
 * The same for a browser that shows `path` until `done` settles. No DevTools are attached to it, since they keep hundreds
 * of megabytes of responses in the renderer.
 */
export async function rendererBytesUnwatched(path, done) {
  const [server, profile] = [await serve(ROOT), mkdtempSync(join(tmpdir(), "batchline-profile-"))];
  const quiet = [
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
  ];
  const flags = [...FLAGS, ...quiet, "--headless", "--no-sandbox", `--user-data-dir=${profile}`];
  const browser = spawn(program(), [...flags, server.url + path], { detached: true, stdio: "ignore" });
  const exit = once(browser, "exit");
  try {
    await Promise.race([done, exit.then(() => Promise.reject(new Error("Chromium has ended by itself")))]);
    const ids = execFileSync("pgrep", ["--pgroup", String(browser.pid), "--full", "type=renderer"], {
      encoding: "utf8",
    });
    return mostBytesOf(ids.trim().split("\n"));
  } finally {
    process.kill(-browser.pid, "SIGKILL");
    await exit;
    server.close();
    rmSync(profile, { recursive: true, maxRetries: 5 });
  }
}

function mostBytesOf(ids) {
  const status = ids.map((id) => readFileSync(`/proc/${id}/status`, "utf8"));
  const kilobytes = (text, name) => Number(text.match(new RegExp(`${name}:\\s*(\\d+)`))[1]);
  return 1024 * Math.max(...status.map((text) => kilobytes(text, "VmHWM") - kilobytes(text, "RssFile")));
}
