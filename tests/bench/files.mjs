// Files: opening a large table, a large folder and tar shards; shuffled epochs by range; and how they grow with the rows.
import assert from "node:assert/strict";
import {
  closeSync,
  existsSync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { dirname } from "node:path";
import { gunzipSync } from "node:zlib";
import { data as tfData } from "@tensorflow/tfjs";
import { DataLoader, fromCsv, fromNpy } from "batchline";
import { npy, tar } from "../support/formats.mjs";
import { run } from "../support/node.mjs";
import { FASHION, OUT, PEERS, compile } from "./programs.mjs";
import { judge, median, medians, ratio, rounds, table } from "./report.mjs";

const ROWS = 1_100_000;

function writeTable(path, rows) {
  const fd = openSync(path, "w");
  writeSync(fd, "id,a,b,c,d,e,f,g,h,i,town,kind\n");
  const line = (row) => [
    row,
    ...[3, 5, 7, 11, 13, 17, 19, 23, 29].map((n) => (((row * n) % 9973) / 7).toFixed(4)),
    `town${row % 50}`,
    row % 3,
  ];
  for (let row = 0; row < rows; row += 10_000)
    writeSync(fd, Array.from({ length: 10_000 }, (_, at) => `${line(row + at)}\n`).join(""));
  closeSync(fd);
  return path;
}

/** The median seconds of each contender, measured in turn. */
async function seconds(contenders) {
  const times = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < 5; round++) {
    for (const [name, work] of Object.entries(contenders)) {
      const start = performance.now();
      await work();
      times[name].push((performance.now() - start) / 1000);
    }
  }
  return Object.fromEntries(Object.entries(times).map(([name, list]) => [name, median(list)]));
}

function growth(name, { small, large }) {
  judge(`${name}, ten times the rows`, `${(large / small).toFixed(1)}× the time`, "at most 12×", large <= 12 * small);
}

async function tables() {
  const [large, small] = [writeTable(`${OUT}/large.csv`, ROWS), writeTable(`${OUT}/small.csv`, ROWS / 10)];
  const open = (path, rows) => async () =>
    assert.equal((await (await fromCsv(path)).subset([rows - 1]).column("id")).data[0], rows - 1);
  const times = await seconds({
    large: open(large, ROWS),
    small: open(small, ROWS / 10),
    // This is what tf.data.csv does with a file, and one pass is all that it has for opening.
    peer: async () => {
      let rows = 0;
      await new tfData.CSVDataset(new tfData.FileDataSource(`file://${large}`)).forEachAsync(
        ({ id }) => (rows += Number(id === rows)),
      );
      assert.equal(rows, ROWS);
    },
  });
  const megabytes = readFileSync(large).length / 1e6;
  table(`A table of ${megabytes.toFixed(0)} MB, Node: MB a second`, {
    "tf.data.csv": megabytes / times.peer,
    batchline: megabytes / times.large,
  });
  ratio("Opening a table", times.peer / times.large, 5);
  growth("Opening a table", times);
}

async function epochs() {
  const pixels = gunzipSync(readFileSync(`${FASHION}/train-images-idx3-ubyte.gz`)).subarray(16);
  const [small, large] = [`${OUT}/small.npy`, `${OUT}/large.npy`];
  writeFileSync(small, npy("|u1", [60_000, 784], pixels));
  writeFileSync(large, npy("|u1", [600_000, 784], Buffer.concat(Array(10).fill(pixels))));
  const epoch = async (x, preload) => {
    const loader = await DataLoader.create(await fromNpy({ x }, { preload }), {
      batchSize: 256,
      shuffle: true,
      borrow: true,
    });
    return async () => {
      for await (const { fields, indices } of loader)
        assert.equal(fields.x.data[400], pixels[(indices[0] % 60_000) * 784 + 400]);
    };
  };
  const times = await seconds({
    held: await epoch(large, true),
    large: await epoch(large, false),
    small: await epoch(small, false),
  });
  const rates = {
    ...medians(run(`${PEERS}/bin/python`, ["tests/bench/files_numpy.py", large])),
    ...medians(run(compile("tests/bench/files.cpp"), [large])),
    "batchline in Node, in memory": 600_000 / times.held,
    "batchline in Node, by range": 600_000 / times.large,
  };
  table("Shuffled epochs of a cached 470 MB file: samples a second", rates);
  const share = Math.max(rates["batchline in C, by range"], rates["batchline in C, streamed"]) / rates["numpy, memmap"];
  judge("A cached NPY file in C, by range or streamed, over memmap", `${share.toFixed(2)}×`, "1×", share >= 1);
  growth("An epoch by range", times);
}

/** For each host, the median seconds and peak bytes of five processes that each open `source` so many `times`. */
function openings(source, times, [length, lastName]) {
  const commands = {
    C: [compile("tests/bench/files-open.cpp")],
    Node: [process.execPath, "tests/bench/files-open.mjs"],
  };
  return rounds(() =>
    Object.entries(commands).flatMap(([host, [command, ...args]]) => {
      const output = run(command, [...args, JSON.stringify({ version: 1, source }), String(times)]);
      const [count, name, seconds, bytes] = output.split(" ");
      assert.deepEqual([Number(count), name], [length, lastName]);
      return [`${host} seconds\t${seconds}`, `${host} bytes\t${bytes}`];
    }),
  );
}

/** It has ImageNet's names. Each class's files are links to one, so that they take no room. */
function listing() {
  const [folder, classes, each] = [`${OUT}/imagenet/train`, 1000, 1300];
  const pathOf = (label, at) => `n0${1_440_000 + label}/n0${1_440_000 + label}_${10_000 + at}.JPEG`;
  for (let label = 0; label < classes; label++) {
    if (existsSync(`${folder}/${pathOf(label, each - 1)}`)) continue;
    const first = `${folder}/${pathOf(label, 0)}`;
    rmSync(dirname(first), { recursive: true, force: true });
    mkdirSync(dirname(first), { recursive: true });
    writeFileSync(first, "");
    for (let at = 1; at < each; at++) linkSync(first, `${folder}/${pathOf(label, at)}`);
  }
  const figures = openings({ fromImages: { files: folder } }, 1, [classes * each, pathOf(classes - 1, each - 1)]);
  table("Listing 1.3 million images: processor seconds", { C: figures["C seconds"], Node: figures["Node seconds"] });
  for (const host of ["C", "Node"]) {
    const megabytes = figures[`${host} bytes`] / 1e6;
    judge(`Listing 1.3 million images in ${host}`, `${megabytes.toFixed(0)} MB`, "at most 300 MB", megabytes <= 300);
  }
}

/** Each picture lies further from the next than one read reaches, as photographs do. */
function shardIndex() {
  const [folder, shards, each] = [`${OUT}/indexed-shards`, 8, 2000];
  mkdirSync(folder, { recursive: true });
  for (let shard = 0; shard < shards; shard++) {
    const sample = (_, at) => [
      [`${shard}-${at}.jpg`, new Uint8Array(20_000 + 5 * at)],
      [`${shard}-${at}.cls`, `${at % 10}`],
    ];
    writeFileSync(`${folder}/${shard}.tar`, tar(Array.from({ length: each }, sample).flat()));
  }
  const figures = openings({ fromTar: { files: `${folder}/*.tar` } }, 3, [shards * each, `${shards - 1}-${each - 1}`]);
  const [inC, inNode] = [figures["C seconds"], figures["Node seconds"]];
  table("Indexing tar shards: samples a processor second", {
    C: (shards * each) / inC,
    Node: (shards * each) / inNode,
  });
  judge("Indexing tar shards in Node", `${(inNode / inC).toFixed(1)}× C's time`, "at most 2×", inNode <= 2 * inC);
}

export async function files() {
  await tables();
  await epochs();
  listing();
  shardIndex();
}
