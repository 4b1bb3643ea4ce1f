import assert from "node:assert/strict";
import { test } from "node:test";
import { fromIdx } from "batchline";
import { gzip } from "../support/formats.mjs";
import { MNIST, bytesAt, epoch, fails, thrownBy } from "../support/helpers.mjs";

test("a file reads alike from a URL, bytes, a Blob or a handle, plain or gzipped", async () => {
  const bytes = await bytesAt(MNIST.y);
  const handle = { getFile: async () => new File([bytes], "labels") };
  for (const y of [MNIST.y, MNIST.y.href, bytes, bytes.buffer, new Blob([bytes]), await gzip(bytes), handle]) {
    for (const preload of [true, false]) {
      const [{ fields }] = await epoch(fromIdx({ y }, { preload }), { batchSize: 10_000 });
      assert.deepEqual(fields.y, { data: bytes.slice(8), shape: [10_000], dtype: "uint8" });
    }
  }
});

test("an error names a URL or a File, and what is no file is refused", async () => {
  const missing = new URL("no-such-file", MNIST.y);
  assert.equal(
    (await fails(fromIdx({ y: missing }), "IO", missing.protocol === "file:" ? "ENOENT" : "404")).file,
    missing.href,
  );
  await fails(fromIdx({ y: new File([], "y.idx") }), "FORMAT", "y.idx: the file is empty");
  await fails(fromIdx({ y: 5 }), "INVALID_OPTION", 'the file for "y": expected a path');
  await fails(fromIdx("labels.idx"), "INVALID_OPTION", "a file for each field");
});

test("reading reports its progress, and a signal stops it", async () => {
  let last;
  await fromIdx({ x: MNIST.x }, { onProgress: (progress) => (last = progress) });
  assert.deepEqual(last, { file: MNIST.x.href, loaded: 7_840_016, total: 7_840_016 });
  const controller = new AbortController();
  const stopped = fromIdx(MNIST, { signal: controller.signal, onProgress: () => controller.abort("enough") });
  assert.equal(await thrownBy(stopped), "enough");
});
