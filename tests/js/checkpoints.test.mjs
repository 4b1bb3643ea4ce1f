// What users have stored must open in every later release, and be followed by the same batches.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DataLoader } from "batchline";
import { FROZEN, following } from "../support/frozen.mjs";
import { bytesAt, fails, range } from "../support/helpers.mjs";

const STORED = {};
for (const version of [1, 2])
  STORED[version] = JSON.parse(new TextDecoder().decode(await bytesAt(`tests/checkpoints-v${version}.json`)));

async function open(name, version = 2) {
  const [data, options] = await FROZEN[name]();
  return [
    await DataLoader.create(await data, options),
    Uint8Array.from(atob(STORED[version][name].checkpoint), (letter) => letter.charCodeAt()),
  ];
}

for (const [version, cases] of Object.entries(STORED)) {
  for (const [name, { batches }] of Object.entries(cases)) {
    test(`version ${version}, ${name}`, async () => {
      const [loader, checkpoint] = await open(name, version);
      assert.equal(checkpoint[4], Number(version));
      loader.restore(checkpoint);
      assert.deepEqual(await following(loader), batches);
      await loader.close();
    });
  }
}

test("any flipped bit, and any cut, is refused", async () => {
  for (const name of ["stateful", "amid repeats"]) {
    const [loader, checkpoint] = await open(name);
    for (const bit of range(8 * checkpoint.length)) {
      const flipped = checkpoint.with(bit >> 3, checkpoint[bit >> 3] ^ (1 << (bit % 8)));
      for (const damaged of [flipped, checkpoint.slice(0, bit >> 3)])
        await fails(() => loader.restore(damaged), "CHECKPOINT", "checkpoint");
    }
  }
});
