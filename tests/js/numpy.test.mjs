import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, concat, fromNpy, fromNpz, normalize } from "batchline";
import { gzip, join, nested, npy, zip } from "../support/formats.mjs";
import { all, epoch, fails, range, take, whole, timesOutOn } from "../support/helpers.mjs";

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
const swapped = (values) => join(join(values).map((_, at, bytes) => bytes[at ^ (values.BYTES_PER_ELEMENT - 1)]));
const counting = (rows) => npy("<i4", [rows, 3], Int32Array.from(range(3 * rows)));

test("every numeric type reads alike in both byte orders, both layouts and each version, held or by range", async () => {
  for (const [code, [type, dtype]] of Object.entries(TYPES)) {
    const values = (numbers) =>
      type.from(numbers, (n) => (type.name.startsWith("Big") ? BigInt(n) : code === "b1" ? n % 2 : n));
    const [data, columnMajor] = [values([1, 2, 3, 4, 5, 6]), values([1, 4, 2, 5, 3, 6])];
    const files = [
      npy(`<${code}`, [2, 3], data),
      npy(`>${code}`, [2, 3], swapped(data), { version: 2 }),
      npy(`>${code}`, [2, 3], swapped(columnMajor), { version: 3, fortran: true }),
    ];
    for (const x of files) {
      for (const preload of [true, false]) {
        assert.deepEqual((await whole(fromNpy({ x }, { preload }))).x, { data, shape: [2, 3], dtype });
      }
    }
  }
});

test("an array of strings is a field of strings", async () => {
  const x = npy("<U2", [3], Uint32Array.of(0x1f600, 0xe9, 97, 0, 0, 0));
  assert.deepEqual(await whole(fromNpy({ x, y: npy("|S2", [3], "abc\0\0\0") })), {
    x: ["😀é", "a", ""],
    y: ["ab", "c", ""],
  });
});

test("what cannot be a dataset is refused by name", async () => {
  const cases = [
    [npy("<f8", [], new Float64Array(1)), "holds a scalar"],
    [npy("<c8", [1], new Float32Array(2)), "complex numbers"],
    [npy("[('a', '<i4')]", [1], new Int32Array(1)), "structured array"],
    [npy("|O", [1], "cos\nsystem\n"), "a pickle is never run"],
    [npy("<M8[ns]", [1], new Float64Array(1)), "dates"],
    [join([0x80, 4], "a pickle"), "this is a pickle"],
    [await zip({ "x.npy": counting(1) }), "read it as NPZ"],
    [counting(2).slice(0, -1), "cut short: it has 23 of the 24 bytes"],
    [join(counting(1), counting(1)), "goes on past"],
    [npy("<f8", [2 ** 50], ""), "cut short"],
    [await gzip(npy("<f8", [2 ** 50], "")), "over the limit"],
    [npy("<f8", ["-1"], ""), "header is damaged"],
  ];
  for (const [bytes, words] of cases) {
    assert.equal((await fails(fromNpy({ x: new File([bytes], "x.npy") }), "FORMAT", words)).file, "x.npy");
  }
});

test("an archive reads alike stored, deflated and with zip64, and fields picks from it", async () => {
  const members = { "x.npy": counting(2), "y.npy": npy("<f8", [2], Float64Array.of(0.5, 7)), "z.npy": counting(5) };
  for (const how of [{}, { deflate: true }, { wide: true }, { wide: true, deflate: true }]) {
    const file = await zip(members, how);
    for (const preload of [true, false]) {
      const { x, y } = await whole(fromNpz(file, { fields: ["y", "x"], preload }));
      assert.deepEqual(
        [nested(x), nested(y)],
        [
          [range(3), range(3, 3)],
          [0.5, 7],
        ],
      );
    }
    await fails(fromNpz(file), "INVALID_DATA", '"y" has 2 samples, but "z" has 5: the option fields picks');
    await fails(fromNpz(file, { fields: ["w"] }), "INVALID_OPTION", 'the arrays are ["x", "y", "z"]');
    await fails(fromNpz(file.slice(0, -30)), "FORMAT", "cut short");
  }
  const damaged = await zip({ "x.npy": counting(2) });
  damaged[30 + 5 + counting(2).length - 1] ^= 1;
  await fails(fromNpz(damaged), "FORMAT", 'array "x": it is damaged');
  await fails(fromNpz(counting(1)), "FORMAT", "one NPY array");
});

test("a file that is read by range gives the batches and the checkpoints of one that is held", async () => {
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
