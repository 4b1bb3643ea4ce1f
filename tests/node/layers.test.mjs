// The check of imports must be able to fail.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { appendFileSync, cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { ROOT } from "../support/node.mjs";

test("an import from a higher layer, and a circle of imports, are each reported", (context) => {
  const copy = mkdtempSync(`${tmpdir()}/batchline-`);
  context.after(() => rmSync(copy, { recursive: true }));
  for (const folder of ["core/src", "bindings-c/src", "bindings-wasm/src", "bindings-wasm/js"]) {
    cpSync(`${ROOT}/${folder}`, `${copy}/${folder}`, { recursive: true });
  }
  appendFileSync(`${copy}/core/src/tensor/view.rs`, "use crate::{error::{a, b}, dataset::{Dataset, Table}};\n");
  appendFileSync(`${copy}/bindings-wasm/js/runtime/engine.ts`, 'import type { Pool } from "./pool.js";\n');
  const { status, stderr } = spawnSync(process.execPath, [`${ROOT}/scripts/check-imports.mjs`, copy], {
    encoding: "utf8",
  });
  assert.equal(status, 1);
  assert.match(stderr, /^core\/src\/tensor\/view.rs imports dataset, .*\na circle of imports: .*runtime\/pool.ts.*\n$/);
});
