// When a batch counts as delivered, what ends a wait, and when the user's code is called.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as batchline from "batchline";
import { gzip, join } from "../support/formats.mjs";
import * as help from "../support/helpers.mjs";

const { DataLoader, PatchQueue, concat, fromArrays, fromChunks, fromTokens } = batchline;
const { all, epoch, fails, gate, numbers, order, patiently, range, source, take, thrownBy, timesOutOn, whole } = help;

/** A collate whose call number `stalling` waits to be let go. */
function stallingCollate(stalling) {
  const [entered, released] = [gate(), gate()];
  let calls = 0;
  const collate = async (samples) => {
    if (calls++ === stalling) await (entered.open(), released.opened);
    return samples.map(({ i }) => i);
  };
  return { collate, entered: entered.opened, release: released.open };
}

const collated = (batches) => batches.flatMap(({ fields }) => fields);

async function restOf(data, options, checkpoint) {
  const loader = await DataLoader.create(data, options);
  loader.restore(checkpoint);
  return (await all(loader)).flatMap(({ indices }) => [...indices]);
}

test("a checkpoint that is saved while a batch is collated still has that batch, also the last and after closing", async () => {
  for (const stalling of [0, 1, 2]) {
    const { collate, entered } = stallingCollate(stalling);
    const loader = await DataLoader.create(source(6), { batchSize: 2, collate });
    const ending = thrownBy(all(loader));
    await entered;
    const saved = loader.save();
    assert.deepEqual([loader.epoch, loader.position, loader.stats().batches], [0, stalling, stalling]);
    await loader.close();
    assert.deepEqual([(await ending).code, loader.save()], ["CLOSED", saved]);
    assert.deepEqual(await restOf(source(6), { batchSize: 2 }, saved), range(6).slice(2 * stalling));
  }
});

test("no turn of the event loop sees a batch counted that is still being copied", async () => {
  const data = await fromArrays({ x: { data: new Uint8Array(96 << 20), shape: [4, 24 << 20] } });
  const [loader, { port1, port2 }, leads] = [await DataLoader.create(data), new MessageChannel(), new Set()];
  let received = 0;
  port1.onmessage = () => (leads.add(loader.epoch * 4 + loader.position - received), port2.postMessage(0));
  port2.postMessage(0);
  for await (const batch of loader) received += batch.size;
  port1.close();
  await loader.close();
  assert.deepEqual([...leads], [0]);
});

test("a stalled collate ends in the timeout, and its batch comes once it returns", async () => {
  const { collate, release } = stallingCollate(1);
  const loader = await DataLoader.create(source(6), { batchSize: 2, collate, timeout: 5 });
  const early = await timesOutOn(loader, "collate has not returned");
  release();
  assert.deepEqual([collated(await patiently(loader, early)), loader.epoch], [range(6), 1]);
});

test("a stalled collate ends with the signal, and setting the epoch leaves it behind", async () => {
  const [stop, first] = [new AbortController(), stallingCollate(0)];
  const ending = thrownBy(all(await DataLoader.create(source(6), { collate: first.collate, signal: stop.signal })));
  await first.entered;
  stop.abort("enough");
  assert.equal(await ending, "enough");

  const { collate, entered } = stallingCollate(0);
  const loader = await DataLoader.create(source(6), { batchSize: 2, collate });
  const batches = all(loader);
  await entered;
  loader.epoch = 3;
  assert.deepEqual([collated(await batches), (await batches)[0].epoch], [range(6), 3]);
});

test("the signal ends an opening whose file or subject never comes", async () => {
  const entered = [];
  const never = () => new Promise(() => entered.push(1));
  for (const open of [
    (signal) => fromTokens({ getFile: never }, { sequenceLength: 1, signal }),
    (signal) => fromTokens("https://example.invalid/t.bin", { sequenceLength: 1, signal, fetch: never }),
    (signal) =>
      PatchQueue.create({ length: 1, get: never }, { patchSize: 1, maxLength: 1, samplesPerVolume: 1, signal }),
  ]) {
    const stop = new AbortController();
    const ending = thrownBy(open(stop.signal));
    await help.until(() => entered.pop());
    stop.abort("enough");
    assert.equal(await ending, "enough");
  }
});

test("a checkpoint after IO errors has the failed batches, until the loader goes on past them", async () => {
  const blob = new Blob([Uint8Array.from(range(9))]);
  let failing = [];
  const slice = (start, end) =>
    failing.includes(start)
      ? { arrayBuffer: () => Promise.reject(new Error("the disk is gone")) }
      : blob.slice(start, end);
  const open = () =>
    fromTokens({ getFile: () => ({ size: 9, slice }) }, { sequenceLength: 2, dtype: "uint8", preload: false });
  const [data, sound] = [await open(), await fromTokens(blob, { sequenceLength: 2, dtype: "uint8" })];
  failing = [2, 4];
  const loader = await DataLoader.create(data);
  for (let errors = 0; errors < 2; errors++) {
    await fails(all(loader), "IO", "the disk is gone");
    assert.deepEqual(await restOf(sound, {}, loader.save()), [1, 2, 3]);
  }
  assert.deepEqual([...(await all(loader))[0].indices, loader.epoch], [3, 1]);
  await loader.close();

  failing = [6];
  const last = await DataLoader.create(data);
  await fails(all(last), "IO", "the disk is gone");
  await last.close();
  assert.deepEqual([last.epoch, await restOf(sound, {}, last.save())], [0, [3]]);
});

test("the user's code sees what was changed between epochs, and is not called for an epoch before it begins", async () => {
  let stage;
  const calls = [];
  const make = (i) => (calls.push(stage), { i: 100 * stage + i });
  const volume = () => (calls.push(stage), { i: { data: Float64Array.of(100 * stage), shape: [1, 1, 1] } });
  stage = 0;
  const datasets = [
    source(3, make),
    (await numbers(3)).map(({ i }) => make(i.data[0])),
    concat([await numbers(0), source(3, make)]),
    await fromChunks({ counts: [1, 1, 1], load: (chunk) => [make(chunk)] }),
    await PatchQueue.create({ length: 3, get: volume }, { patchSize: 1, maxLength: 1, samplesPerVolume: 1 }),
  ];
  for (const data of datasets) {
    const loader = await DataLoader.create(data, { maxJobs: 8 });
    calls.length = 0;
    for (stage = 0; stage < 3; stage++) {
      assert.deepEqual(
        (await order(loader)).map((i) => Math.floor(i / 100)),
        [stage, stage, stage],
      );
      assert.ok(loader.stats().slots.every((slot) => slot === "free"));
    }
    assert.deepEqual(calls, [0, 0, 0, 1, 1, 1, 2, 2, 2]);
  }
});

test("setting the epoch discards what the user's code made, even at that epoch's start", async () => {
  let stage = 0;
  const first = gate();
  const get = async (i) => {
    const made = { i: 100 * stage + i };
    if (made.i === 0) await first.opened;
    return made;
  };
  const loader = await DataLoader.create(source(3, get), { timeout: 5 });
  await timesOutOn(loader, "sample 0");
  [stage, loader.epoch] = [1, 0];
  assert.deepEqual(
    (await patiently(loader)).map(({ fields }) => fields.i.data[0]),
    [100, 101, 102],
  );
});

test("a checkpoint is refused for the same files in another order, and accepted where they have only moved", async () => {
  const shards = [9, 9, 11].map((length, at) => Uint8Array.from(range(length, 20 * at)));
  const named = (folder, names = "abc") => shards.map((bytes, at) => new File([bytes], `${folder}${names[at]}.bin`));
  const tokens = (files) => fromTokens(files, { sequenceLength: 4, dtype: "uint8" });
  const each = async (files) => concat(await Promise.all(files.map(tokens)));
  const swapped = (files, at) => files.with(0, files[at]).with(at, files[0]);
  const restore = async (saved, open) => {
    const [first, second] = [await DataLoader.create(await saved), await DataLoader.create(await open)];
    await take(first, 1);
    second.restore(first.save());
    assert.equal(second.position, 1);
  };
  const zipped = await Promise.all(named("x/").map(async (file) => new File([await gzip(file)], `${file.name}.gz`)));
  for (const files of [named("elsewhere/deeper/"), named(""), shards, zipped])
    await restore(tokens(named("x/")), tokens(files));
  await restore(each(named("x/")), each(named("y/")));
  const changed = named("x/").with(0, new File([join(range(9).fill(1))], "x/a.bin"));
  await restore(tokens(named("x/")), tokens(changed));

  const inFolders = (order) => [...order].map((name) => new File([shards[0]], `${name}/tokens.bin`));
  for (const [saved, open, words] of [
    [tokens(named("x/")), tokens(swapped(named("x/"), 1)), "other names, or come in another order"],
    [tokens(named("x/")), tokens(named("x/", "abd")), "other names"],
    [tokens(shards), tokens(swapped(named("x/"), 2)), "other sizes, or come in another order"],
    [each(inFolders("ab")), each(inFolders("ba")), "other names"],
  ]) {
    await fails(restore(saved, open), "CHECKPOINT", words);
  }
});

test("a checkpoint follows the order of subjects, but not that of their fields", async () => {
  const file = await batchline.writeNifti({ data: new Uint8Array(8), shape: [2, 2, 2] });
  const subject = (id, fields) =>
    Object.fromEntries(fields.map((name) => [name, new File([file], `${id}/${name}.nii`)]));
  const loaderOf = async (ids, fields = ["t1", "seg"]) =>
    DataLoader.create(
      await PatchQueue.create(
        [...ids].map((id) => subject(id, fields)),
        { patchSize: 1, maxLength: 2, samplesPerVolume: 2 },
      ),
    );
  const checkpoint = (await loaderOf("ab")).save();
  (await loaderOf("ab", ["seg", "t1"])).restore(checkpoint);
  const other = await loaderOf("ba");
  await fails(() => other.restore(checkpoint), "CHECKPOINT", "another order");
});

test("other libraries' tensors keep their shape and type, and a strided view is refused", async () => {
  class OrtTensor {
    type = "bool";
    dims = [2, 3];
    get data() {
      return new Uint8Array(6);
    }
  }
  const picture = { data: new Uint8ClampedArray(24), width: 4, height: 2, channels: 3 };
  const { mask, image } = await whole(source(2, () => ({ mask: new OrtTensor(), image: picture })));
  assert.deepEqual([mask.shape, mask.dtype, image.shape], [[2, 2, 3], "bool", [2, 2, 4, 3]]);
  assert.equal((await fromArrays({ x: new OrtTensor() })).length, 2);
  const view = { data: new Float32Array(6), shape: [3, 2] };
  assert.equal((await fromArrays({ x: { ...view, stride: [2, 1] } })).length, 3);
  await fails(fromArrays({ x: { ...view, stride: [1, 3] } }), "INVALID_DATA", "not in row-major order");
  await fails(epoch(source(1, () => ({ x: { data: [1, 2, 3], dims: [2, 2] } }))), "INVALID_DATA", "needs 4 values");
});

test("no call ignores an option or an argument, and new points to create", async () => {
  const data = await numbers(2);
  const calls = {
    concat: [[data]],
    zScore: [],
    channelsFirst: [],
    cast: ["int32"],
    reshape: [[1]],
    oneHot: [2],
    centerCrop: [2],
    fromArrays: [{ x: [1] }],
    fromSource: [source(1)],
    fromChunks: [{ counts: [1], load: () => [] }],
    fromModule: ["module.js", {}],
  };
  for (const [name, args] of Object.entries(calls))
    await fails(() => batchline[name](...args, { misspelt: 1 }), "INVALID_OPTION", `${name} has no option "misspelt"`);
  for (const [name, first] of Object.entries({ select: "i", subset: [0], map: (sample) => sample }))
    await fails(() => data[name](first, "j"), "INVALID_OPTION", `${name} takes no further argument, but got "j"`);
  await fails(() => batchline.centerCrop(2, 3), "INVALID_OPTION", "got 3");
  assert.deepEqual(
    ["int32", "bool"].map(batchline.cast).map(({ name }) => name),
    ["cast", "cast"],
  );
  await fails(() => new DataLoader(data, {}), "STATE", "await DataLoader.create(");
  await fails(() => new PatchQueue([], {}), "STATE", "await PatchQueue.create(");
});

test("mode says inline where no worker is used", async () => {
  for (const data of [await numbers(4), (await numbers(4)).map((sample) => sample)]) {
    const loader = await DataLoader.create(data, { mode: "workers" });
    assert.deepEqual([loader.mode, await order(loader), loader.stats().workers], ["inline", range(4), []]);
  }
});
