// Every reader, step and kind of callback, through each interface, beside what a user would do instead.
// The environment variable CASES is a regular expression that selects rows by "name, size", and HOSTS one for the columns.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { launch, withPage } from "../../support/chromium.mjs";
import { ROOT, run } from "../../support/node.mjs";
import { MODELS } from "../../support/writers.mjs";
import { PEERS, compile } from "../programs.mjs";
import { judge } from "../report.mjs";
import { FOLDER, cases } from "./cases.mjs";
import { measure } from "./host.mjs";

const [HERE, PYTHON, PIPELINE] = [`${ROOT}/tests/bench/wide`, `${PEERS}/bin/python`, `${FOLDER}/pipeline.json`];
const LEVEL_WITH_PILLOW = ["lossy WebP", "progressive JPEG", "grey JPEG", "colorJitter"];

function requireEveryDefinition(all) {
  const namesIn = (path, pattern) =>
    Array.from(readFileSync(`${ROOT}/${path}`, "utf8").matchAll(pattern), ([, name]) => name);
  const steps = namesIn("docs/steps.md", /^## `(\w+)\(/gm);
  const readers = namesIn("core/src/pipeline/readers.rs", /entry::<[\w:]+::(\w+)>/g);
  assert.ok(steps.length > 0 && readers.length > 0, "the lists of steps and readers have moved");
  const used = JSON.stringify(all.map(({ pipeline }) => pipeline)).toLowerCase();
  const lacking = [...steps, ...readers].filter((name) => !used.includes(`{"${name.toLowerCase()}":{`));
  assert.deepEqual(lacking, [], "these steps and readers have no case in cases.mjs");
}

function writeInputs() {
  const [script, last] = [`${HERE}/inputs.py`, `${ROOT}/${FOLDER}/large/few.txt`];
  if (existsSync(last) && statSync(last).mtimeMs > statSync(script).mtimeMs) return;
  run(PYTHON, [script, FOLDER, `${process.env.BATCHLINE_CACHE}/corpus/usr/share/dictd/gcide.dict.dz`]);
}

/** One Python answers every case, since its imports take seconds. */
function startPeers() {
  const env = { ...process.env, OMP_NUM_THREADS: "1", OPENBLAS_NUM_THREADS: "1", RAYON_NUM_THREADS: "1" };
  const python = spawn(PYTHON, ["-B", `${HERE}/peers.py`], { cwd: ROOT, env, stdio: ["pipe", "pipe", "inherit"] });
  const answers = createInterface(python.stdout)[Symbol.asyncIterator]();
  return {
    async measure(one) {
      python.stdin.write(`${JSON.stringify({ ...one, models: MODELS })}\n`);
      return JSON.parse((await answers.next()).value ?? assert.fail(`the peer of ${one.name} has failed`));
    },
    close: () => python.stdin.end(),
  };
}

function hostsOf(program, [isolated, plain]) {
  const inPage = (page) => (one, pipeline) =>
    page.evaluate(
      async (given) => (await import("/tests/bench/wide/host.mjs")).measure(...given),
      [one, pipeline?.replaceAll(FOLDER, `/${FOLDER}`)],
    );
  const native = (language) => (one, pipeline) => {
    if (pipeline) writeFileSync(`${ROOT}/${PIPELINE}`, pipeline);
    const flags = ["shuffle", "pad", "opens"].filter((flag) => one[flag]).join();
    const source = pipeline ? [PIPELINE] : [one.callback, one.count, one.width];
    return JSON.parse(run(program, [language, one.batchSize, one.field, flags, ...source].map(String)));
  };
  const hosts = {
    C: native("C"),
    "C++": native("C++"),
    Node: (one, pipeline) => measure(one, pipeline?.replaceAll(FOLDER, `${ROOT}/${FOLDER}`)),
    Chromium: inPage(isolated),
    "no COOP": inPage(plain),
  };
  return Object.entries(hosts).filter(([name]) => new RegExp(process.env.HOSTS ?? "").test(name));
}

/** The rows of one case: its epochs, and its opening if that counts. A ratio is the peer's time over batchline's. */
async function rowsOf({ pipeline, ...one }, hosts, peers) {
  const [name, results] = [`${one.name}, ${one.size}`, []];
  const peer = pipeline && (await peers.measure(one));
  for (const [host, measureIn] of hosts) {
    const result = await measureIn(one, pipeline && JSON.stringify({ version: 1, ...pipeline }));
    const { samples, shape } = peer ?? { samples: one.count, shape: [one.batchSize, one.width] };
    results.push(result);
    assert.deepEqual([result.samples, result.shape], [samples, shape], `${name} in ${host}: the count and the shape`);
    assert.equal(result.digest, results[0].digest, `${name}: the digests in ${host} and ${hosts[0][0]}`);
  }
  const row = (title, key) => ({
    name: title,
    micros: 1e6 * (peer?.[key] ?? results[0].plain),
    ratios: results.map((result) => (peer?.[key] ?? result.plain) / result[key]),
  });
  return [row(name, "seconds"), ...(one.opens ? [row(`${name}, opening`, "opening")] : [])];
}

const printRow = (name, cells) => console.log(`  ${name.padEnd(42)}${cells.map((cell) => cell.padStart(10)).join("")}`);
const rounded = (value) => String(Number(value.toPrecision(value < 1 ? 2 : 3)));

async function printTable(chosen, hosts, peers) {
  console.log("\nThe peer's time over batchline's with one worker, so that above 1 batchline is faster.");
  console.log("It is processor time, but in Chromium the time that passes, with files from a server on loopback.");
  console.log("The peer's time is for one sample, or for a whole opening.");
  printRow("", ["peer, µs", ...hosts.map(([host]) => host)]);
  const rows = [];
  for (const one of chosen) {
    for (const row of await rowsOf(one, hosts, peers)) {
      printRow(row.name, [row.micros, ...row.ratios].map(rounded));
      rows.push(row);
    }
  }
  console.log("\nThe ten worst");
  const least = ({ ratios }) => Math.min(...ratios);
  for (const row of rows.toSorted((a, b) => least(a) - least(b)).slice(0, 10))
    printRow(row.name, [row.micros, ...row.ratios].map(rounded));
  for (const { name, ratios } of hosts[0][0] === "C" ? rows : []) {
    if (LEVEL_WITH_PILLOW.includes(name.replace(/, \w+$/, "")))
      judge(`${name}, in C over Pillow`, `${ratios[0].toFixed(2)}×`, "1×", ratios[0] >= 1);
  }
}

export async function wide() {
  const all = cases();
  requireEveryDefinition(all);
  const chosen = all.filter(({ name, size }) => new RegExp(process.env.CASES ?? "").test(`${name}, ${size}`));
  writeInputs();
  const [program, browser, peers] = [compile("tests/bench/wide/wide.cpp"), await launch(), startPeers()];
  try {
    await withPage(browser, { isolated: true }, (isolated) =>
      withPage(browser, { isolated: false }, (plain) => printTable(chosen, hostsOf(program, [isolated, plain]), peers)),
    );
  } finally {
    peers.close();
    await browser.close();
  }
}
