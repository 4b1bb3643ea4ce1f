import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, concat, fromNpy, fromNpz, normalize } from "batchline";
import { npy, zip } from "../support/formats.mjs";
import { all, epoch, range, take, whole, timesOutOn } from "../support/helpers.mjs";

const TYPES = {
  b1: [Uint8Array, "bool"],
  u1: [Uint8Array, "uint8"],
  u2: [Uint16Array, "uint16"],
  u4: [Uint32Array, "uint32"],
  u8: [BigUint64Array, "uint64"],
  i1: [Int8Array, "int8"],
  i2: [Int16Array, "int16"],
  i4: [Int32Array, "int32"],
  i8: [BigInt64Array, "int64"],
  f2: [Uint16Array, "float16"],
  f4: [Float32Array, "float32"],
  f8: [Float64Array, "float64"],
};
const counting = (rows) => npy("<i4", [rows, 3], Int32Array.from(range(3 * rows)));

test("every numeric type comes as its typed array, held or by range", async () => {
  for (const [code, [type, dtype]] of Object.entries(TYPES)) {
    const data = type.from([1, 0, 0, 1, 1, 0], type.name.startsWith("Big") ? BigInt : Number);
    for (const preload of [true, false]) {
      const { x } = await whole(fromNpy({ x: npy(`<${code}`, [2, 3], data) }, { preload }));
      assert.deepEqual(x, { data, shape: [2, 3], dtype });
    }
  }
});

test("fields picks from an archive, and strings come as strings", async () => {
  const file = await zip({ "x.npy": npy("<U2", [2], Uint32Array.of(0x1f600, 0xe9, 97, 0)), "z.npy": counting(5) });
  assert.deepEqual(await whole(fromNpz(file, { fields: ["x"] })), { x: ["😀é", "a"] });
});

test("a Blob that is read by range gives the batches and the checkpoints of one that is held", async () => {
  const x = new Blob([counting(5000)]);
  const open = async (preload) => {
    const data = (await fromNpy({ x }, { preload })).transform("x", normalize({ mean: [1, 2, 3] }));
    return concat([data.split([0.7, 0.3])[0], data.subset([4, 4])]);
  };
  const options = { batchSize: 100, shuffle: true, seed: 3 };
  const expected = (await epoch(open(true), options)).map(({ fields }) => fields);
  for (const workers of [0, 2]) {
    const [held, ranged] = [
      await DataLoader.create(await open(true), options),
      await DataLoader.create(await open(false), { ...options, workers }),
    ];
    await take(held, 7);
    ranged.restore(held.save());
    assert.deepEqual(
      (await all(ranged)).map(({ fields }) => fields),
      expected.slice(7),
    );
  }
  const mapped = (await open(false)).map((sample) => sample);
  assert.deepEqual(
    (await epoch(mapped, options)).map(({ fields }) => fields),
    expected,
  );
});

test("a read that never returns is named by the timeout", async () => {
  let stuck = false;
  const blob = new Blob([counting(9)]);
  const file = {
    size: blob.size,
    slice: (...range) => (stuck ? { arrayBuffer: () => new Promise(() => {}) } : blob.slice(...range)),
  };
  const data = await fromNpy({ x: { getFile: async () => file } }, { preload: false });
  stuck = true;
  await timesOutOn(await DataLoader.create(data.subset([5]), { timeout: 20 }), "sample 0");
});
