// The option allowDuplicates.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, fromIterable } from "batchline";
import { all, fails, numbers, order, range, take } from "../support/helpers.mjs";

test("without duplicates, ranks are even and leave out fewer samples than there are ranks", async () => {
  for (const length of range(15)) {
    const [data, seen] = [await numbers(length), []];
    for (const rank of range(3)) {
      const options = { batchSize: 2, shuffle: true, seed: 1, rank, worldSize: 3, allowDuplicates: false };
      const loader = await DataLoader.create(data, options);
      const batches = await all(loader);
      assert.ok(batches.length === loader.length && batches.every(({ valid, size }) => valid === size));
      const own = batches.flatMap(({ indices }) => [...indices]);
      assert.equal(own.length, Math.floor(length / 3));
      seen.push(...own);
    }
    assert.equal(new Set(seen).size, seen.length);
  }
});

test("it resumes amid the repeats of a shortened last batch", async () => {
  const options = { batchSize: 2, rank: 1, worldSize: 3, allowDuplicates: false, repeats: 2 };
  const [saved, restored] = await Promise.all([0, 1].map(async () => DataLoader.create(await numbers(11), options)));
  await take(saved, 3);
  restored.restore(saved.save());
  assert.deepEqual(await order(restored), [7]);
});

test("it is refused for data that is not indexed", async () => {
  const data = await fromIterable(() => [{ i: 1 }]);
  await fails(DataLoader.create(data, { allowDuplicates: false }), "INVALID_OPTION", "allowDuplicates applies only");
});
