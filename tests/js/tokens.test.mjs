import assert from "node:assert/strict";
import { test } from "node:test";
import { fromTokens } from "batchline";
import { shard } from "../support/formats.mjs";
import { whole } from "../support/helpers.mjs";

test("tokens come from one file or a list of any kinds, held or by range", async () => {
  const raw = Uint16Array.of(4, 5, 6);
  for (const preload of [true, false]) {
    const read = (files) => whole(fromTokens(files, { sequenceLength: 2, dtype: "uint16", preload }));
    assert.deepEqual((await read(raw)).x.data, Int32Array.of(4, 5));
    const { y } = await read([shard(Uint16Array.of(1, 2, 3)), new Blob([raw])]);
    assert.deepEqual(y, { data: Int32Array.of(2, 3, 5, 6), shape: [2, 2], dtype: "int32" });
  }
});
