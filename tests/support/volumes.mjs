// Small volumes for the tests, in Node and in a page.
import { GridAggregator, gridPatches } from "batchline";
import { epoch, range } from "./helpers.mjs";

/** `value` gets x, y, z and the channel. */
export function volume(size, value, { Type = Float32Array, channels = 1, ...more } = {}) {
  const [nx, ny, nz] = typeof size === "number" ? [size, size, size] : size;
  const data = Type.from({ length: channels * nx * ny * nz }, (_, at) =>
    value(Math.floor(at / nz / ny) % nx, Math.floor(at / nz) % ny, at % nz, Math.floor(at / nz / ny / nx)),
  );
  return { data, shape: [channels, nx, ny, nz], ...more };
}

/** Each voxel tells where it is, and whose. */
export const address = (x, y, z, subject = 0) => ((subject * 100 + x) * 100 + y) * 100 + z;

export const subjects = (count, size = 6) =>
  range(count).map((subject) => ({ t1: volume(size, (x, y, z) => address(x, y, z, subject), { Type: Int32Array }) }));

/** One field of all batches, as a plain array for each row. */
export const rows = (batches, name) =>
  batches.flatMap(({ fields: { [name]: field }, size }) =>
    range(size).map((row) => [
      ...field.data.slice((row * field.data.length) / size, ((row + 1) * field.data.length) / size),
    ]),
  );

export function tally(values, length) {
  const counts = Array(length).fill(0);
  for (const value of values) counts[value] += 1;
  return counts;
}

/** The field `name` of a subject after its steps, as it is put together from patches. */
export async function throughGrid(subject, transform, name, options) {
  const grid = await gridPatches(subject, { patchSize: 2, transform });
  const aggregator = new GridAggregator(grid);
  for (const { fields } of await epoch(grid, { batchSize: 1 << 12 })) aggregator.add(fields[name], fields.location);
  return aggregator.result(options);
}
