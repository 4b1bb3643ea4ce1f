import assert from "node:assert/strict";
import { appendFileSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { fromIdx, fromTokens } from "batchline";
import { shard } from "../support/formats.mjs";
import { MNIST, fails, range, whole } from "../support/helpers.mjs";
import { LARGE, readFarEnd, writeLargeShard } from "../support/large.mjs";
import { inProcess } from "../support/node.mjs";

const folder = mkdtempSync(`${tmpdir()}/batchline-`);
after(() => rmSync(folder, { recursive: true }));

test("a path and an open file handle are read, and a folder is refused", async () => {
  const handle = await open(MNIST.x);
  const expected = await whole(fromIdx({ x: MNIST.x }));
  for (const x of [fileURLToPath(MNIST.x), handle])
    assert.deepEqual(await whole(fromIdx({ x }, { preload: false })), expected);
  const data = await fromIdx({ x: handle }, { preload: false });
  await handle.close();
  await fails(whole(data), "IO", "its handle is closed");
  await fails(fromIdx({ y: "tests" }), "IO", "tests: it is a folder");
});

test("a file that changes or goes after it was opened is an error, which cannot be skipped", async () => {
  const path = `${folder}/changing`;
  writeFileSync(path, shard(new Uint16Array(9)));
  const data = await fromTokens(path, { sequenceLength: 2, preload: false });
  appendFileSync(path, "more");
  await fails(whole(data, { maxSkipped: 9 }), "IO", `sample 0 (${path}): the file has changed`);
  rmSync(path);
  assert.equal((await fails(whole(data), "IO", "ENOENT")).cause.code, "ENOENT");
});

test("2,000 shards keep no file open", async () => {
  const paths = range(2000).map((at) => `${folder}/shard-${at}`);
  paths.forEach((path, at) => writeFileSync(path, shard(Uint16Array.of(at, 0))));
  const data = await fromTokens(paths, { sequenceLength: 1, preload: false });
  const before = readdirSync("/dev/fd").length;
  assert.deepEqual([...(await whole(data)).x.data], range(2000));
  // On a slow disk, reads that were begun ahead may still be under way.
  const isBusy = () =>
    process.getActiveResourcesInfo().some((name) => /^(FSReq|CloseReq|FileHandleCloseReq)/.test(name));
  while (isBusy()) await new Promise(setImmediate);
  assert.ok(readdirSync("/dev/fd").length < before + 20);
});

test("a token file of over 4 GiB is right at its far end, in under 256 MB", () => {
  writeLargeShard(`${folder}/large`);
  const [found, kilobytes] = inProcess(
    `async () => [await (${readFarEnd})("${folder}/large"), process.resourceUsage().maxRSS]`,
  );
  assert.deepEqual(found, [LARGE.samples, 2, 1025]);
  assert.ok(1024 * kilobytes < LARGE.mostBytes, `${kilobytes} kB`);
});
