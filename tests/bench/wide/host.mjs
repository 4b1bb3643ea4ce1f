// Measures one case of the wide table, in Node or in a page.
import { DataLoader, fromChunks, fromPipeline, fromSource } from "batchline";

const ROUND_MS = 20;
/** Long enough for the optimising compiler to have done most of its work. */
const WARM_UP_MS = 120;
const seconds = globalThis.process
  ? () => Object.values(process.cpuUsage()).reduce((user, system) => user + system) / 1e6
  : () => performance.now() / 1000;

/** The median seconds for each unit of `work`, which says how many it has done. A first round only warms up. */
async function timed(work) {
  const times = [];
  for (let round = 0; round <= 5; round++) {
    const [start, end] = [seconds(), performance.now() + (round === 0 ? WARM_UP_MS : ROUND_MS)];
    let units = 0;
    do units += await work();
    while (performance.now() < end);
    times.push((seconds() - start) / units);
  }
  return times.slice(1).sort((a, b) => a - b)[2];
}

function describe(field) {
  const text = Array.isArray(field);
  const data = text ? new TextEncoder().encode(field.join("")) : field.data;
  const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  let digest = 0x811c9dc5;
  for (let at = 0; at < bytes.length; at++) digest = Math.imul(digest ^ bytes[at], 0x01000193);
  return { shape: text ? [field.length] : [...field.shape], digest: digest >>> 0 };
}

function row(index, width) {
  const x = new Float32Array(width);
  for (let at = 0; at < width; at++) x[at] = index + at;
  return x;
}

function stacked(rows, width) {
  const data = new Float32Array(rows.length * width);
  rows.forEach(({ x }, at) => data.set(x, at * width));
  return { x: { data, shape: [rows.length, width] } };
}

const samples = (first, count, width) => Array.from({ length: count }, (_, at) => ({ x: row(first + at, width) }));

function callbackData({ callback, count, width, batchSize }) {
  const indexed = { length: count, get: (index) => ({ x: row(index, width) }) };
  let next = 0;
  return {
    get: () => indexed,
    map: async () => (await fromSource(indexed)).map((sample) => sample),
    batch: () => indexed,
    stateful: () => ({
      reset: () => void (next = 0),
      getBatch: (size) => (next < count ? samples((next += size) - size, size, width) : null),
    }),
    chunks: () =>
      fromChunks({
        counts: Array(count / batchSize).fill(batchSize),
        load: (chunk) => samples(chunk * batchSize, batchSize, width),
      }),
  }[callback]();
}

function plainLoop({ count, width, batchSize }) {
  let made = 0;
  for (let at = 0; at < count; at += batchSize) made += stacked(samples(at, batchSize, width), width).x.shape[0];
  return made;
}

export async function measure(one, pipeline) {
  const { field, callback, width } = one;
  const loader = await DataLoader.create(await (callback ? callbackData(one) : fromPipeline(pipeline)), {
    batchSize: one.batchSize,
    workers: 1,
    seed: 1,
    ...(one.shuffle && { shuffle: true }),
    ...(one.pad && { pad: field }),
    ...(callback === "batch" ? { collate: (rows) => stacked(rows, width) } : { borrow: true }),
  });
  let first;
  const epoch = async () => {
    let count = 0;
    for await (const { fields, size } of loader) {
      first ??= describe(fields[field]);
      count += size;
    }
    return count;
  };
  const result = { samples: await epoch(), ...first, seconds: await timed(epoch) };
  await loader.close();
  if (one.opens) result.opening = await timed(async () => Number((await fromPipeline(pipeline)).length > 0));
  if (callback) result.plain = await timed(() => plainLoop(one));
  return result;
}
