import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { DataLoader, ThreadBuffer } from "batchline";
import { run } from "../support/node.mjs";
import { OUT, PEERS, compile } from "./programs.mjs";
import { judge, medians } from "./report.mjs";

/** Node's timers count whole milliseconds, which is too coarse here. */
async function sleep(seconds) {
  for (const end = performance.now() + 1000 * seconds; performance.now() < end;) await setImmediate();
}

async function* produce(times) {
  for (const [item, seconds] of times.entries()) yield sleep(Number(seconds)).then(() => item);
}

async function waitingShare(items, count, numberOf) {
  const start = performance.now();
  let [busy, end, expected] = [0, start, 0];
  for await (const item of items) {
    assert.equal(numberOf(item), expected++);
    const began = performance.now();
    await sleep(0.004);
    busy += (end = performance.now()) - began;
  }
  assert.equal(expected, count);
  return 1 - busy / (end - start);
}

async function inNode(schedules) {
  const lines = [];
  for (const [name, ...times] of schedules.split("\n").map((line) => line.split(" "))) {
    for (const bufferSize of [1, 2, 8]) {
      const share = await waitingShare(new ThreadBuffer(produce(times), { bufferSize }), times.length, (item) => item);
      lines.push(`${name} ${bufferSize}\t${share}`);
    }
    const items = produce(times);
    const getBatch = () => items.next().then(({ done, value }) => (done ? null : [{ value }]));
    const loader = await DataLoader.create({ getBatch }, { maxJobs: "auto" });
    lines.push(`${name} auto\t${await waitingShare(loader, times.length, (batch) => batch.fields.value.data[0])}`);
  }
  return lines.join("\n");
}

export async function jitter() {
  const python = (...args) => run(`${PEERS}/bin/python`, ["tests/bench/jitter_monai.py", ...args]);
  const [schedules, file] = [python(), `${OUT}/schedules`];
  writeFileSync(file, schedules);
  const monai = medians(python(file));
  const hosts = {
    "C++": medians(run(compile("tests/bench/jitter.cpp"), [file])),
    Node: medians(await inNode(schedules)),
  };
  const percent = (share) => (share === undefined ? "" : `${(100 * share).toFixed(1)}%`);
  const row = (name, cells) => console.log(`  ${name.padEnd(24)}${cells.map((cell) => cell.padStart(8)).join("")}`);
  console.log("\nW5 jitter: the share of its time that the consumer waits");
  row("producer, buffer size", ["MONAI", ...Object.keys(hosts)]);
  for (const name of Object.keys(hosts.Node))
    row(
      name,
      [monai, ...Object.values(hosts)].map((shares) => percent(shares[name])),
    );
  for (const [host, shares] of Object.entries(hosts)) {
    const excess = Object.entries(shares).map(([name, share]) => 100 * (share - monai[name.replace("auto", "8")]));
    const worst = Math.max(...excess);
    judge(`W5 in ${host}, the most above MONAI`, `${worst.toFixed(1)} points`, "2", worst <= 2);
  }
}
