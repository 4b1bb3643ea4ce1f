import assert from "node:assert/strict";
import { test } from "node:test";
import { GOLDEN } from "../support/golden.mjs";
import { ROOT, run } from "../support/node.mjs";

test("a Cortex-M4 with 64 KB of heap prints the golden digests", () => {
  const options = { cwd: `${ROOT}/tests/bare-metal`, env: { ...process.env, RUSTC_BOOTSTRAP: "1" } };
  const lines = run("cargo", ["run", "--quiet", "--locked", "--release"], options).split("\n");
  const expected = Object.entries(GOLDEN).filter(([name]) =>
    ["arrays", "weighted", "chunks", "shards", "huge", "logmel"].includes(name),
  );
  assert.deepEqual(
    lines.map((line) => line.trim().split(" ")),
    expected,
  );
});
