// W7: W3's photographs from 40 tar shards on a server that waits 30 ms before each answer.
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { fromChunks } from "batchline";
import { tar } from "../support/formats.mjs";
import { epoch, range } from "../support/helpers.mjs";
import { ROOT } from "../support/node.mjs";
import { listen, ranged } from "../support/servers.mjs";
import { streamThroughTab } from "../support/stream-tab.mjs";
import { photos } from "./images.mjs";
import { OUT, PEERS } from "./programs.mjs";
import { judge, median, medians, ratio, table } from "./report.mjs";

const [SHARDS, PHOTOS, DELAY_MS] = [40, 2048, 30];
const FOLDER = `${OUT}/shards`;

function writeShards() {
  const folder = photos();
  mkdirSync(FOLDER, { recursive: true });
  return range(SHARDS).map((shard) => {
    const own = range(PHOTOS).filter((photo) => photo % SHARDS === shard);
    const file = tar(
      own.flatMap((at) => [
        [`${at}.jpg`, readFileSync(`${folder}/${String(at).padStart(4, "0")}.jpg`)],
        [`${at}.cls`, `${at % 10}`],
      ]),
    );
    writeFileSync(`${FOLDER}/${shard}.tar`, file);
    return file;
  });
}

export async function remoteShards() {
  const files = writeShards();
  let [sent, sentBeforeFirst] = [0, 0];
  const server = await listen((request, response) => {
    if (request.url === "/first-batch") return response.end(String((sentBeforeFirst = sent)));
    const send = (body) => response.end(body, () => (sent += body.length));
    setTimeout(() => ranged(request, response, { file: files[parseInt(request.url.slice(1))], send }), DELAY_MS);
  });
  const [remote, local] = [server.url, FOLDER].map((place) => `${place}/{0..${SHARDS - 1}}.tar`);
  const node = (...args) => [process.execPath, "tests/bench/shards-node.mjs", ...args];
  const peer = (workers) => [`${PEERS}/bin/python`, "tests/bench/shards_webdataset.py", remote, workers];
  const contenders = {
    "batchline, Node": node(remote, "stream", `${server.url}/first-batch`),
    "batchline, Node, from disk": node(local, "stream"),
    "batchline, Node, indexed": node(remote, "indexed"),
    "webdataset, 2 workers": peer("2"),
    "webdataset, 4 workers": peer("4"),
  };
  const [lines, total] = [[], files.reduce((sum, file) => sum + file.length, 0)];
  for (let round = 0; round < 5; round++) {
    for (const [name, [command, ...args]] of Object.entries(contenders)) {
      sent = 0;
      const { stdout } = await promisify(execFile)(command, args, {
        cwd: ROOT,
        env: { ...process.env, no_proxy: "*" },
      });
      const [rate, startMs] = stdout.trim().split(" ");
      lines.push(`${name}\t${rate}`, `start ${name}\t${startMs}`);
      if (name === "batchline, Node") lines.push(`share\t${sentBeforeFirst / total}`);
    }
  }
  server.close();
  const all = medians(lines.join("\n"));
  const column = (prefix) => Object.fromEntries(Object.keys(contenders).map((name) => [name, all[prefix + name]]));
  table("W7 remote shards: images a second", column(""));
  table("W7: ms from opening to the first batch", column("start "));
  const own = all["batchline, Node"];
  ratio("W7 in Node", own / Math.max(all["webdataset, 2 workers"], all["webdataset, 4 workers"]), 1.3);
  ratio("The share of its own rate from disk in W7", own / all["batchline, Node, from disk"], 0.9);
  judge("W7's bytes before the first batch", `${(100 * all.share).toFixed(1)}%`, "under 10%", all.share < 0.1);
}

export async function memoryInTab() {
  const runs = [];
  while (runs.length < 5) runs.push(await streamThroughTab());
  if (runs.some(({ samples }) => samples !== 60_000)) throw new Error(`samples are missing: ${JSON.stringify(runs)}`);
  const [tab, instance] = ["rendererBytes", "instanceBytes"].map((name) => runs.map((run) => run[name] / 1e6));
  const peaks = { "the tab": median(tab), "the tab, at most": Math.max(...tab), "the instance": median(instance) };
  table("6 GB of gzipped shards through a tab: peak MB", peaks);
  judge("A stream's memory in a tab", `${median(tab).toFixed(0)} MB`, "under 300 MB", median(tab) < 300);
}

/** The mean number of classes in a batch of 64, from 100 shards that each have 500 samples of one class. */
export async function mixing() {
  const [load, classes] = [(shard) => range(500).map(() => ({ shard })), {}];
  for (const window of [100, 1000, 10_000, undefined]) {
    for (const interleave of [1, 8, 32, 100]) {
      const data = fromChunks({ length: 100, load, window, interleave });
      const batches = await epoch(data, { batchSize: 64, shuffle: true, seed: 1, dropLast: true });
      const sum = batches.reduce((total, { fields }) => total + new Set(fields.shard.data).size, 0);
      classes[`window ${window ?? "unset"}, interleave ${interleave}`] = sum / batches.length;
    }
  }
  table("Shards of one class each: classes in a batch", classes);
}
