import assert from "node:assert/strict";
import { test } from "node:test";
import { fromTokens } from "batchline";
import { gzip, nested, npy, shard } from "../support/formats.mjs";
import { epoch, fails, range, whole } from "../support/helpers.mjs";

test("shards of every kind give sequences that step by their length and never cross a shard", async () => {
  const files = [
    shard(Uint16Array.from(range(8, 60_000))),
    shard(Uint32Array.from(range(4, 100_000))),
    shard(Uint16Array.of(1, 2, 3)),
    npy("<i8", [1, 4], BigInt64Array.of(5n, -100n, 7n, 8n)),
    new Blob([Uint16Array.from(range(6, 10))]),
    await gzip(Uint16Array.from(range(4, 20))),
  ];
  for (const preload of [true, false]) {
    const { x, y } = await whole(fromTokens(files, { sequenceLength: 3, dtype: "uint16", preload }));
    assert.deepEqual([x.dtype, y.dtype], ["int32", "int32"]);
    assert.deepEqual(nested(x), [
      range(3, 60_000),
      range(3, 60_003),
      range(3, 100_000),
      [5, -100, 7],
      range(3, 10),
      range(3, 20),
    ]);
    assert.deepEqual(nested(y), [
      range(3, 60_001),
      range(3, 60_004),
      range(3, 100_001),
      [-100, 7, 8],
      range(3, 11),
      range(3, 21),
    ]);
  }
});

test("a file that is no run of tokens is an error that says why", async () => {
  const cases = [
    [Uint16Array.from(range(9)), undefined, "for raw tokens, give dtype"],
    [new Uint8Array(9), "uint16", "its 9 bytes are no whole number of uint16"],
    [new Blob(["<!doctype html><p>Sign in"]), "uint8", "a web page"],
    [shard(new Uint16Array(9)).slice(0, -2), undefined, "cut short: it has 16 of the 18 bytes"],
    [npy("<f4", [9], new Float32Array(9)), undefined, "it holds float32 [9]"],
    [npy("<i4", [3, 3], new Int32Array(9)), undefined, "one run of integers"],
  ];
  for (const [file, dtype, words] of cases)
    await fails(fromTokens(file, { sequenceLength: 2, dtype }), "FORMAT", words);
  await fails(
    fromTokens(shard(new Uint16Array(9)), { sequenceLength: 9 }),
    "INVALID_OPTION",
    "the longest shard has 9",
  );
  await fails(fromTokens(new Uint8Array(9), {}), "INVALID_OPTION", "needs sequenceLength");
  await fails(fromTokens([], { sequenceLength: 1 }), "INVALID_OPTION", "at least one file");
});

test("a token that int32 cannot hold fails its sample, which may be skipped", async () => {
  const data = await fromTokens(new File([Uint32Array.of(0, 1, 2, 2 ** 31, 4, 5, 6)], "t.bin"), {
    sequenceLength: 2,
    dtype: "uint32",
  });
  await fails(whole(data), "FORMAT", "sample 1 (t.bin): a token does not fit int32");
  const [{ fields, indices, skipped }] = await epoch(data, { batchSize: 3, maxSkipped: 1 });
  assert.deepEqual(
    [nested(fields.x), [...indices], skipped.length],
    [
      [
        [0, 1],
        [4, 5],
      ],
      [0, 2],
      1,
    ],
  );
});
