// Public files, with what their reference libraries read, in the folder that BATCHLINE_CONFORMANCE_DIR names.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";

export const CONFORMANCE = process.env.BATCHLINE_CONFORMANCE_DIR;
export const skip = !CONFORMANCE && "BATCHLINE_CONFORMANCE_DIR is not set";

export const sha256 = (data) => createHash("sha256").update(data).digest("hex");

/** A test for each file of one format. `check` gets its path and what is expected of it. */
export function eachFile(format, check) {
  if (skip) return test(`public ${format} files`, { skip });
  const folder = `${CONFORMANCE}/files/${format}`;
  for (const [name, expected] of Object.entries(JSON.parse(readFileSync(`${folder}/expected.json`)).files)) {
    test(`${format}/${name}`, () => check(`${folder}/${name}`, expected));
  }
}
