// One case of own-data.mjs, in a process of its own. Usage: own-data-node.mjs CASE
// It prints the microseconds of processor time for each sample, first with batchline and then with a plain loop.
import assert from "node:assert/strict";
import { DataLoader, ThreadBuffer, fromArrays } from "batchline";

const [BATCH, WIDTH, LONGEST] = [64, 784, 128];
/** Each side runs for so long before it is timed, so that the compilers have settled, and then for as long again. */
const LEAST_US = 700_000;

const floats = (length) => Float32Array.from({ length }, (_, at) => at % 251);

/** The plain loop. Like a loader, it is asynchronous and gives fresh arrays for each batch. */
async function* loop(length, batchSize, build) {
  for (let first = 0; first < length; first += batchSize) yield { fields: build(first, batchSize) };
}

/** Stacks the `x` of each sample, and its number `y`. */
const stacking = (Type, width, get) => (first, size) => {
  const [x, y] = [new Type(size * width), new Float64Array(size)];
  for (let row = 0; row < size; row++) {
    const sample = get(first + row);
    x.set(sample.x, row * width);
    y[row] = sample.y;
  }
  return { x: { data: x }, y: { data: y } };
};

async function contest(length, data, build, options = {}) {
  const { batchSize = BATCH } = options;
  const loader = await DataLoader.create(data, { ...options, batchSize });
  return { length, ours: () => loader, plain: () => loop(length, batchSize, build) };
}

async function arrays(length, width, batchSize, change = (data) => data) {
  const [x, y] = [floats(length * width), Float64Array.from({ length }, (_, at) => at % 10)];
  const get = (i) => ({ x: x.subarray(i * width, (i + 1) * width), y: y[i] });
  const data = change(await fromArrays({ x: { data: x, shape: [length, width] }, y }));
  return contest(length, data, stacking(Float32Array, width, get), { batchSize });
}

const CASES = {
  typed() {
    const [length, x] = [8192, floats(8192 * WIDTH)];
    const get = (i) => ({ x: x.subarray(i * WIDTH, (i + 1) * WIDTH), y: i % 10 });
    return contest(length, { length, get }, stacking(Float32Array, WIDTH, get));
  },
  numbers() {
    const [length, get] = [32768, (i) => ({ a: i, b: i / 2, c: i % 7, d: -i })];
    return contest(length, { length, get }, (first, size) => {
      const [a, b, c, d] = [0, 1, 2, 3].map(() => new Float64Array(size));
      for (let row = 0; row < size; row++) ({ a: a[row], b: b[row], c: c[row], d: d[row] } = get(first + row));
      return { a: { data: a }, b: { data: b }, c: { data: c }, d: { data: d } };
    });
  },
  list() {
    const rows = Array.from({ length: 2048 }, (_, i) => Array.from({ length: WIDTH }, (_, at) => (i + at) / 255));
    const get = (i) => ({ x: rows[i], y: i % 10 });
    return contest(rows.length, { length: rows.length, get }, stacking(Float64Array, WIDTH, get));
  },
  map: () => arrays(8192, WIDTH, BATCH, (data) => data.map((sample) => sample)),
  pad() {
    const rows = Array.from({ length: 16384 }, (_, i) => new Int32Array(1 + ((i * 37) % LONGEST)).fill(i));
    const get = (i) => ({ x: rows[i] });
    const build = (first, size) => {
      const samples = Array.from({ length: size }, (_, row) => get(first + row));
      const width = Math.max(...samples.map(({ x }) => x.length));
      const data = new Int32Array(size * width);
      for (let row = 0; row < size; row++) data.set(samples[row].x, row * width);
      return { x: { data } };
    };
    return contest(rows.length, { length: rows.length, get }, build, { pad: ["x"] });
  },
  buffer() {
    const length = 8192;
    const plain = () => loop(length, 1, (first) => ({ x: { data: [first] } }));
    const buffer = new ThreadBuffer({ [Symbol.asyncIterator]: plain });
    return { length, ours: () => buffer, plain };
  },
  single: () => arrays(4096, WIDTH, 1),
  narrow: () => arrays(65536, 4, BATCH),
};

async function contents(batches) {
  const all = [];
  for await (const { fields } of batches) all.push(Object.entries(fields).map(([name, { data }]) => [name, data]));
  return all;
}

function processorUs() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

async function timed(length, epoch) {
  const start = processorUs();
  let samples = 0;
  for (; processorUs() - start < LEAST_US; samples += length) {
    for await (const batch of epoch()) assert.ok(batch.fields);
  }
  return (processorUs() - start) / samples;
}

const { length, ours, plain } = await CASES[process.argv[2]]();
assert.deepEqual(await contents(ours()), await contents(plain()));
for (const epoch of [ours, plain]) {
  await timed(length, epoch);
  console.log(await timed(length, epoch));
}
