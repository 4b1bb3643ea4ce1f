// Drives the site, served from a sub-folder. SCREENSHOTS names a folder for pictures of its pages.
import assert from "node:assert/strict";
import { ROOT, withPage } from "./chromium.mjs";

export const HTML = "<img src=x onerror=alert(1)>";

/** Waits until an element's text matches, and gives the match. */
export async function text(page, selector, pattern) {
  const found = page.locator(selector).filter({ hasText: pattern }).first();
  return (await found.textContent({ timeout: 60_000 })).match(pattern);
}

export async function press(page, selector) {
  await page.locator(`${selector}:enabled`).focus();
  await page.keyboard.press("Enter");
}

/** As the system does it, so that a folder can be dropped. */
export async function drop(page, ...files) {
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"])
    await session.send("Input.dispatchDragEvent", { type, x: 400, y: 250, data });
}

/** Checks that the page fits a phone and a desktop. */
async function look(page, name) {
  for (const width of [360, 1100]) {
    await page.setViewportSize({ width, height: 720 });
    assert.ok(
      await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
      `${name} is wider than ${width}`,
    );
    for (const colorScheme of process.env.SCREENSHOTS ? ["dark", "light"] : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${width}-${colorScheme}.png`, fullPage: true });
    }
  }
}

/** `drive` gets the page, and a function to call at each state that is worth a look. It gives the modules that were loaded. */
export async function onSite(browser, name, isolated, drive) {
  const [modules, context] = [new Set(), await browser.newContext()];
  context.on("request", (request) => /\.wasm$/.test(request.url()) && modules.add(request.url().split("/").pop()));
  try {
    await withPage(context, { folder: `${ROOT}/target`, path: `/www/${name}.html`, isolated }, (page) =>
      drive(page, (state) => look(page, `${name}-${state}`)),
    );
  } finally {
    await context.close();
  }
  return [...modules];
}
