import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Runs a command, which must succeed and end by itself, and gives its output. */
export function run(command, args, options = {}) {
  const result = spawnSync(command, args, { cwd: ROOT, encoding: "utf8", timeout: 600_000, ...options });
  assert.equal(result.status, 0, `${command} ${args.join(" ")}\n${result.error ?? ""}${result.stdout}${result.stderr}`);
  return result.stdout.trim();
}

/** Runs `body` in a fresh Node process, with batchline and the helpers as its argument, and gives its result. */
export function inProcess(body, options = {}) {
  const program = `
    const tools = { ...(await import("batchline")), ...(await import("./tests/support/helpers.mjs")) };
    console.log(JSON.stringify(await (${body})(tools)));`;
  return JSON.parse(
    run(process.execPath, ["--expose-gc", "--input-type=module", "-e", program], { timeout: 60_000, ...options }),
  );
}
