// Each fault ends in a clear error, and a resume from the last checkpoint loses and repeats nothing.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, test } from "node:test";
import { fromTokens } from "batchline";
import { endedWorker, stalledServer } from "../support/faults.mjs";
import { range } from "../support/helpers.mjs";
import { inProcess } from "../support/node.mjs";
import { resumesAfter } from "../support/resuming.mjs";
import { misbehave } from "../support/servers.mjs";

const [folder, server] = [mkdtempSync(`${tmpdir()}/batchline-`), await misbehave()];
after(() => [rmSync(folder, { recursive: true }), server.close()]);

for (const [what, fault, words] of [
  ["deleted", rmSync, /^IO: .*tokens.*no such file/],
  ["cut short", truncateSync, /^IO: .*tokens.*has changed/],
]) {
  test(`a file that is ${what} in mid-epoch`, async () => {
    const path = `${folder}/tokens`;
    const open = () => (
      writeFileSync(path, Uint16Array.from(range(401))),
      fromTokens(path, { sequenceLength: 4, dtype: "uint16", preload: false })
    );
    assert.match(await resumesAfter(open, { batchSize: 3, shuffle: true, seed: 1 }, () => fault(path)), words);
  });
}

test("a server that stalls, until the timeout or until the loader is closed", async () => {
  assert.match(await stalledServer([server.url, "timeout"]), /^TIMEOUT: sample \d+/);
  assert.match(await stalledServer([server.url, "closing"]), /^CLOSED/);
  await server.untilNoneStalls();
});

test("a module's worker that exits", async () => assert.match(await endedWorker(), /^CRASHED: .*a worker died/));

test("exhausted memory", () => {
  assert.match(
    inProcess(async () => (await import("./tests/support/faults.mjs")).exhaustedMemory()),
    /^MEMORY: .*out of memory/,
  );
});

test("a worker of the pool that is killed", () => {
  const error = inProcess(async ({ numbers }) => {
    const [workers, { resumesAfter }] = [[], await import("./tests/support/resuming.mjs")];
    process.on("worker", (worker) => workers.push(worker));
    const data = await numbers(40);
    return resumesAfter(
      () => data,
      { workers: 2, shuffle: true, seed: 1 },
      () => workers[1].terminate(),
    );
  });
  assert.match(error, /^CRASHED: worker 1 died: it exited with code 1/);
});
