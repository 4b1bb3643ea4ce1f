import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader, cutMix, fromArrays, fromSource, mixUp, resize } from "batchline";
import { all, epoch, fails, range, source, take } from "../support/helpers.mjs";
import { rows } from "../support/volumes.mjs";

/** Each picture is all of one level, which is ten times its label. */
const pictures = (count, side = 12) =>
  fromArrays({
    image: {
      data: Uint8Array.from(range(count * side * side * 3), (at) => 10 * (Math.floor(at / side / side / 3) % 5)),
      shape: [count, side, side, 3],
    },
    label: Int32Array.from(range(count), (at) => at % 5),
  });
const mean = (values) => values.reduce((a, b) => a + b) / values.length;
const fieldsOf = (batches) => batches.map(({ fields }) => fields);

for (const step of [mixUp({ classes: 5 }), cutMix({ classes: 5 })]) {
  test(`${step.name} gives each label the share that its picture has`, async () => {
    const batches = await epoch((await pictures(43)).transformBatch(["image", "label"], step), {
      batchSize: 7,
      seed: 1,
    });
    const [images, labels] = [rows(batches, "image"), rows(batches, "label")];
    assert.deepEqual([batches[0].fields.label.dtype, batches[0].fields.label.shape], ["float32", [7, 5]]);
    assert.ok(labels.filter((shares) => Math.max(...shares) < 1).length > 20);
    for (const [row, shares] of labels.entries()) {
      assert.ok(Math.abs(5 * mean(shares) - 1) < 1e-6 && shares[row % 5] > 0);
      assert.ok(Math.abs(mean(images[row]) - 5 * mean(shares.map((share, label) => 10 * label * share))) < 1e-4);
    }
  });

  test(`${step.name} follows the seed in every mode, and survives a resume`, async () => {
    const plain = (await pictures(40)).transform("image", resize(8));
    const [data, options] = [plain.transformBatch(["image", "label"], step), { batchSize: 4, shuffle: true, seed: 9 }];
    const loader = await DataLoader.create(data, options);
    const before = await take(loader, 3);
    const resumed = await DataLoader.create(data, options);
    resumed.restore(loader.save());
    const expected = fieldsOf([...before, ...(await all(resumed))]);
    const copied = await fromSource(source(40, (index) => plain.get(index)));
    for (const [own, more] of [
      [data, { workers: 0 }],
      [data, { workers: 3 }],
      [data, { mode: "workers" }],
      [copied.transformBatch(["image", "label"], step), {}],
    ])
      assert.deepEqual(fieldsOf(await epoch(own, { ...options, ...more })), expected);
    const labels = async (seed) => rows(await epoch(data, { batchSize: 4, seed }), "label");
    assert.notDeepEqual(await labels(1), await labels(2));
    await Promise.all([loader.close(), resumed.close()]);
  });
}

test("mixUp's share has the beta distribution", async () => {
  for (const alpha of [0.2, 1, 4]) {
    const data = (await pictures(6000, 1)).transformBatch(["image", "label"], mixUp({ classes: 5, alpha }));
    const labels = rows(await epoch(data, { batchSize: 2, seed: 1 }), "label");
    const strays = range(3000).map((batch) => labels[2 * batch][(2 * batch) % 5] - 0.5);
    const moments = [0.25 / (2 * alpha + 1), 3 / 16 / (2 * alpha + 1) / (2 * alpha + 3)];
    assert.ok(Math.abs(mean(strays)) < 0.03);
    for (const [at, moment] of moments.entries())
      assert.ok(Math.abs(mean(strays.map((stray) => stray ** (2 * at + 2))) / moment - 1) < 0.12, `${alpha}`);
  }
});

test("a batch step is refused where it would be wrong", async () => {
  const data = await pictures(5);
  await fails(() => data.transform("image", mixUp()), "INVALID_OPTION", "transformBatch");
  await fails(() => data.transformBatch("image", mixUp({ classes: 5 })), "INVALID_OPTION", "must mix the labels too");
  await fails(() => data.transformBatch(["image", "label"], mixUp()), "INVALID_OPTION", "needs its option classes");
  const aged = await fromArrays({ x: { data: range(10), shape: [5, 2] }, label: range(5), age: range(5) });
  await fails(
    () => aged.transformBatch(["x", "label", "age"], mixUp({ classes: 5 })),
    "INVALID_OPTION",
    'both "label" and "age"',
  );
  const mixed = data.transformBatch(["image", "label"], mixUp({ classes: 3 }));
  await fails(epoch(mixed, { batchSize: 5 }), "INVALID_DATA", '"label"');
  await fails(() => mixed.transform("image", resize(4)), "INVALID_OPTION", "transformBatch");
});
