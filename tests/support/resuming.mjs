// Shows that a fault loses and repeats nothing.
import assert from "node:assert/strict";
import { DataLoader } from "batchline";
import { all, epoch, patiently, thrownBy } from "./helpers.mjs";

const contentOf = ({ indices, fields }) => [indices, ...Object.values(fields).map(({ data }) => data[0])].join();

/**
 * Saves after each batch, causes the `fault` after the second, and gives the error that ends the epoch. `open` then gives
 * sound data again, and a loader that resumes over it must complete the epoch. A timeout ends the epoch only if `isFinal`.
 */
export async function resumesAfter(open, options, fault, isFinal) {
  const [loader, seen] = [await DataLoader.create(await open(), options), []];
  let checkpoint;
  async function* saving() {
    for await (const batch of loader) {
      checkpoint = loader.save();
      if (seen.push(contentOf(batch)) === 2) await fault(loader);
      yield batch;
    }
  }
  const error = await thrownBy(patiently({ [Symbol.asyncIterator]: saving }, [], isFinal));
  await loader.close();
  const [data, patient] = [await open(), { ...options, timeout: undefined }];
  const resumed = await DataLoader.create(data, patient);
  resumed.restore(checkpoint);
  seen.push(...(await all(resumed)).map(contentOf));
  await resumed.close();
  assert.deepEqual(seen, (await epoch(data, patient)).map(contentOf));
  return `${error.code}: ${error.message}`;
}
