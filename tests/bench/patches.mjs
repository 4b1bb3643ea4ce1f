import { inProcess, run } from "../support/node.mjs";
import { PEERS, compile } from "./programs.mjs";
import { best, judge, median, ratio, rounds, table } from "./report.mjs";

const SCANS = ["ch2", "ch2bet", "inia19-t1-brain", "ch2"];
const scans = (length) => Array.from({ length }, (_, at) => `/usr/share/mricron/templates/${SCANS[at % 4]}.nii.gz`);

/** The peers' workers fill the cores already. */
const ONE_THREAD = {
  ...process.env,
  OMP_NUM_THREADS: "1",
  MKL_NUM_THREADS: "1",
  ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS: "1",
};

/** The rates of two queues in turn. The first one's clock starts before the module is loaded and the workers start. */
const inNode = (samplesPerVolume) =>
  inProcess(`async ({ DataLoader, PatchQueue, cast, readNifti }) => {
    const [step, subjects, rates, checks] = [new Int32Array(new SharedArrayBuffer(4)), ${JSON.stringify(scans(16))}, [], []];
    const options = { patchSize: 64, maxLength: 64, samplesPerVolume: ${samplesPerVolume}, transform: { t1: cast("float32") }, allowMixedSpaces: true };
    while (rates.length < 2) {
      const start = performance.now();
      const queue = await PatchQueue.create(subjects.map((t1) => ({ t1 })), options);
      const loader = await DataLoader.create(queue, { batchSize: 4, workers: 2 });
      let [patches, voxel] = [0];
      for await (const batch of loader) {
        if (batch.fields.t1.data.length !== 4 * 64 ** 3 || batch.fields.t1.dtype !== "float32") throw new Error("wrong output");
        const { t1, location, subject } = batch.fields;
        const centre = t1.data[(32 * 64 + 32) * 64 + 32];
        if (centre) voxel = [centre, subject.data[0], ...location.data.slice(0, 3).map((start) => start + 32)];
        patches += batch.size;
        Atomics.wait(step, 0, 0, 10);
        batch.release();
      }
      rates.push((1000 * patches) / (performance.now() - start));
      await loader.close();
      const [value, subject, x, y, z] = voxel;
      checks.push(async () => {
        const { data, shape } = await readNifti(subjects[subject]);
        return patches === queue.length && value === data[(x * shape[2] + y) * shape[3] + z];
      });
    }
    for (const check of checks) if (!(await check())) throw new Error("wrong output");
    return rates;
  }`);

function inC(program, { each, factor = 1, jitterMs = 0, stepMs = 10, subjects = 16 }) {
  const output = run(program, [each, factor, jitterMs, stepMs, ...scans(subjects)].map(String));
  const [rate, stallMs, waiting, peak, estimate] = output.split(" ").map(Number);
  return { rate, stallMs, waiting, peak, estimate };
}

export function patches() {
  const program = compile("tests/bench/patches.cpp");
  const each = 2;
  const rates = rounds(() => [
    run(`${PEERS}/bin/python`, ["tests/bench/patches_peers.py", String(each), ...scans(16)], { env: ONE_THREAD }),
    `batchline, C\t${inC(program, { each }).rate}`,
    ...inNode(each).map((rate, later) => `batchline, Node${later ? ", a later queue of the process" : ""}\t${rate}`),
  ]);
  const peer = Math.max(best(rates, "TorchIO"), rates.MONAI);
  table(`W4 patches, ${each} a volume: patches a second`, rates);
  ratio("W4 in C", rates["batchline, C"] / peer, 2.2);
  ratio("W4 in Node", rates["batchline, Node"] / peer, 1.5);
}

/** With a 20 ms step, supply outruns demand. On jittery storage, one file in 16 takes half a second to start. */
export function factors() {
  const program = compile("tests/bench/patches.cpp");
  console.log(
    "\nThe queue's factor, in C: storage, factor, patches a second, longest stall in ms, peak MB, estimate MB",
  );
  for (const [storage, jitterMs] of Object.entries({ steady: 0, jittery: 500 })) {
    for (const factor of [0.5, 1, 2, 4]) {
      const runs = Array.from({ length: 5 }, () =>
        inC(program, { each: 8, factor, jitterMs, stepMs: 20, subjects: 64 }),
      );
      const of = (name) => median(runs.map((each) => each[name]));
      const [peak, estimate] = [Math.max(...runs.map((each) => each.peak)), of("estimate")];
      console.log(
        `  ${[storage, factor, ...[of("rate"), of("stallMs"), peak / 1e6, estimate / 1e6].map(Math.round)].join("\t")}`,
      );
      if (peak > estimate) judge(`Memory at factor ${factor}`, `${peak} bytes`, estimate, false);
      if (factor === 1 && !jitterMs)
        judge(
          "Waiting after the first filling",
          `${(100 * of("waiting")).toFixed(1)}%`,
          "under 2%",
          of("waiting") < 0.02,
        );
    }
  }
}
