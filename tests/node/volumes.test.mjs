// Volumes against nibabel and TorchIO, and at their real sizes.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, test } from "node:test";
import { DataLoader, PatchQueue, gridPatches, readNifti, writeNifti } from "batchline";
import { CONFORMANCE, eachFile, sha256, skip } from "../support/conformance.mjs";
import { all, epoch, fails, range, whole } from "../support/helpers.mjs";
import { inProcess, run } from "../support/node.mjs";
import { address, rows, subjects, volume } from "../support/volumes.mjs";

const folder = mkdtempSync(`${tmpdir()}/batchline-`);
after(() => rmSync(folder, { recursive: true }));
const nibabel = (path) => JSON.parse(run("/usr/bin/python3", ["tests/support/nifti.py", path]));
const oracle = (name) => JSON.parse(readFileSync(`${CONFORMANCE}/oracles/${name}.json`));

function assertNear(actual, expected, what) {
  const wrong = expected.findIndex((value, at) => !(Math.abs(actual[at] - value) <= 1e-6 * (1 + Math.abs(value))));
  assert.ok(
    wrong < 0 && actual.length === expected.length,
    `${what}: ${actual[wrong]} at ${wrong} is not ${expected[wrong]}`,
  );
}

eachFile("nifti", async (path, { affine, scl_slope: slope, scaled }) => {
  const read = await readNifti(path);
  const [x, y, z, channels = 1] = scaled.shape;
  const values = Float64Array.from(
    read.data,
    (_, at) => read.data[(at % channels) * x * y * z + Math.floor(at / channels)],
  );
  assert.deepEqual(read.shape, [channels, x, y, z]);
  assertNear(read.affine, affine.flat(), "the affine");
  if (slope === 1) assert.equal(sha256(values), scaled.sha256);
  else
    assertNear(
      [...values.slice(0, 5), ...values.slice(-5), values.reduce((a, b) => a + b)],
      [...scaled.first, ...scaled.last, scaled.sum],
      path,
    );
});

test("what nibabel writes gives nibabel's values and affine: both versions and byte orders, every form", async () => {
  mkdirSync(`${folder}/written`);
  const files = nibabel(`${folder}/written`);
  assert.equal(files.length, 16);
  for (const { path, ...expected } of files) {
    const read = await readNifti(path);
    for (const part of ["shape", "data", "affine"]) assertNear(read[part], expected[part], `${path}'s ${part}`);
  }
});

test("nibabel reads what batchline writes", async () => {
  const affine = [0, 2, 0, 1, -3, 0, 0.5, 2, 0, 0, 4, 3, 0, 0, 0, 1];
  for (const [name, options] of Object.entries({ "a.nii": { Type: Int32Array }, "b.nii.gz": { channels: 2 } })) {
    const [given, path] = [volume([2, 3, 4], address, { affine, ...options }), `${folder}/${name}`];
    writeFileSync(path, await writeNifti(given, { gzip: name.endsWith(".gz") }));
    assert.deepEqual(nibabel(path), [{ ...given, data: [...given.data], path }]);
  }
});

test("grid locations are TorchIO's, and what it refuses is refused", { skip }, async () => {
  for (const { shape, patch, overlap, padding_mode: padding, locations, error } of oracle("torchio_grid")) {
    const grid = gridPatches(
      { t1: volume(shape, address) },
      { patchSize: patch, patchOverlap: overlap, padding: padding ?? undefined },
    );
    if (error) await assert.rejects(grid, { message: /must be even and below|does not fit/ });
    else
      assert.deepEqual(
        rows([{ fields: { location: await (await grid).column("location") }, size: locations.length }], "location"),
        locations,
      );
  }
});

test("a queue's length and epochs are TorchIO's, and are right where TorchIO fails", { skip }, async () => {
  for (const known of oracle("torchio_queue")) {
    const { max_length: maxLength, samples_per_volume: samplesPerVolume, num_samples: counts } = known;
    const ids = known.subject_sampler ?? range(known.subjects);
    const given = subjects(ids.length).map((subject, at) => ({ ...subject, numSamples: counts?.[at] }));
    const queue = PatchQueue.create(given, {
      patchSize: 2,
      maxLength,
      samplesPerVolume,
      shuffleSubjects: false,
      shufflePatches: false,
    });
    if ([ids.length, maxLength, samplesPerVolume].includes(0)) {
      await fails(queue, "INVALID_OPTION", ", got 0");
      continue;
    }
    const loader = await DataLoader.create(await queue);
    const right = ids.flatMap((id, at) => Array(counts?.[at] ?? samplesPerVolume).fill(id));
    assert.equal(loader.length, known.len);
    for (const expected of known.every_epoch_exact ? known.subject_ids_per_epoch : [right, right, right]) {
      assert.deepEqual(
        rows(await all(loader), "subject").map(([at]) => ids[at]),
        expected,
      );
    }
    await loader.close();
  }
});

test("a truncated file is named with its subject, and maxSkipped lets the others through", async () => {
  const [whole, cut] = [`${folder}/whole.nii`, `${folder}/cut.nii`];
  for (const path of [whole, cut]) writeFileSync(path, await writeNifti(volume(8, address)));
  truncateSync(cut, 1000);
  const queue = await PatchQueue.create([{ t1: whole }, { t1: cut }], {
    patchSize: 2,
    maxLength: 4,
    samplesPerVolume: 2,
  });
  assert.equal((await fails(epoch(queue), "FORMAT", "subject 1")).file, cut);
  const [batch] = await epoch(queue, { batchSize: 4, maxSkipped: 2 });
  assert.deepEqual([[...batch.fields.subject.data], batch.skipped.length], [[0, 0], 2]);
});

for (const [count, side] of [
  [4, 512],
  [500, 128],
]) {
  test(`${count} volumes of ${side}³ stay within memoryEstimate, so no patch pins its volume`, async (context) => {
    const path = `${folder}/${side}.nii.gz`;
    writeFileSync(
      path,
      await writeNifti({ data: new Uint8Array(side ** 3), shape: [side, side, side] }, { gzip: true }),
    );
    const { grown, estimate, patches } = inProcess(`async ({ DataLoader, PatchQueue, cast, epoch, numbers }) => {
      await epoch(numbers(9));
      const options = { patchSize: 64, maxLength: 16, samplesPerVolume: 8, transform: { t1: cast("float32") } };
      const queue = await PatchQueue.create(Array(${count}).fill({ t1: ${JSON.stringify(path)} }), options);
      const loader = await DataLoader.create(queue, { batchSize: 2, borrow: true });
      let [before, patches] = [process.memoryUsage.rss(), 0];
      for await (const batch of loader) patches += batch.size;
      // getrusage would give this test's own peak, which a child inherits.
      const peak = process.getBuiltinModule("fs").readFileSync("/proc/self/status", "utf8").match(/VmHWM:\\s*(\\d+)/)[1];
      return { grown: 1024 * peak - before, estimate: queue.memoryEstimate, patches };
    }`);
    context.diagnostic(`${Math.round(grown / 1e6)} MB of ${Math.round(estimate / 1e6)} MB`);
    assert.ok(
      patches === 8 * count && grown < estimate && estimate < 0.7 * count * side ** 3,
      `${grown} of ${estimate}`,
    );
  });
}

test("the example finds the brain in a real scan, and writes it where the scan lies", async () => {
  const [scan, path] = ["/usr/share/mricron/templates/ch2bet.nii.gz", `${folder}/mask.nii.gz`];
  run(process.execPath, ["bindings-wasm/examples/segment.mjs", scan, path]);
  const [input, mask] = [await readNifti(scan), await readNifti(path)];
  const agreeing = input.data.reduce((count, value, at) => count + (value > 0 === mask.data[at] > 0), 0);
  assert.deepEqual([mask.shape, mask.affine], [input.shape, input.affine]);
  assert.ok(agreeing / input.data.length > 0.98, String(agreeing / input.data.length));
});

test("labels that nibabel has stored with a scale are whole numbers again, and other fractions are refused", async () => {
  const program = `
import nibabel, numpy
def save(name, values, dtype):
    image = nibabel.Nifti1Image(values.reshape(1, 1, -1), numpy.eye(4))
    image.set_data_dtype(dtype)
    image.to_filename("${folder}/" + name + ".nii")
for dtype in ("u1", "i2", "u2", "i4"):
    save(dtype, numpy.array([0.0, 1, 2, 7, 116]), dtype)
save("measured", numpy.array([0.0, 1, 2.3, 7]), "i2")`;
  run("/usr/bin/python3", ["-c", program]);
  for (const name of ["u1", "i2", "u2", "i4"])
    assert.deepEqual([...(await readNifti(`${folder}/${name}.nii`)).data], [0, 1, 2, 7, 116]);
  const { data } = await readNifti(`${folder}/measured.nii`);
  assert.ok(data[1] !== 1 && Math.abs(data[2] - 2.3) < 1e-3, String(data));
  const options = {
    patchSize: 1,
    maxLength: 1,
    samplesPerVolume: 1,
    sampler: { label: "seg", probabilities: { 1: 1 } },
  };
  await fails(
    whole(PatchQueue.create([{ seg: `${folder}/measured.nii` }], options)),
    "INVALID_DATA",
    "must be whole numbers",
  );
});
