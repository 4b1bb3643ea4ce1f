import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader } from "batchline";
import { CASES, GOLDEN, digest } from "../support/golden.mjs";
import { MODE } from "../support/helpers.mjs";

/** These have work that is worth sending to a worker that shares no memory. */
const HEAVY = ["images", "patches", "tar", "nifti", "noise", "zip", "stream", "packed", "augment", "scans", "scaled"];
HEAVY.push("sound", "masked", "logmel");

for (const [name, make] of Object.entries(CASES)) {
  test(`the batches of "${name}" have their golden digest with 0, 1 and 3 workers`, async () => {
    const [data, options] = await make();
    for (const more of [{ workers: 0 }, { workers: 1 }, { workers: 3 }, { workers: 3, borrow: true }]) {
      const loader = await DataLoader.create(data, { ...options, ...more });
      const threaded = more.workers > 0 && !["weighted", "chunks", "shards", "huge"].includes(name);
      assert.equal(loader.mode, threaded ? (MODE === "inline" && HEAVY.includes(name) ? "workers" : MODE) : "inline");
      assert.equal(await digest(loader), GOLDEN[name]);
      await loader.close();
    }
    if (!HEAVY.includes(name)) return;
    const isolated = await DataLoader.create(data, { ...options, mode: "workers" });
    assert.deepEqual([isolated.mode, await digest(isolated)], ["workers", GOLDEN[name]]);
    await isolated.close();
  });
}
