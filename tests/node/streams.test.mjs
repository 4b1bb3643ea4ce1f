// Streams from servers and from the Hub.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { DataLoader, fromChunks, fromImages, fromPipeline, fromTar, fromTokens } from "batchline";
import { png, tar } from "../support/formats.mjs";
import { all, epoch, fails, range, sorted, take, thrownBy, until } from "../support/helpers.mjs";
import { mockHub } from "../support/hub.mjs";
import { SERVERS, listen, misbehave, ranged } from "../support/servers.mjs";

/** Its labels count from `count` times its number. */
const shard = (number, count = 4, bytes = 1) =>
  tar(
    range(count, number * count).flatMap((i) => [
      [`${i}.bin`, new Uint8Array(bytes)],
      [`${i}.cls`, `${i}`],
    ]),
  );
const labelsOf = (batches) => batches.flatMap(({ fields }) => [...(fields.label?.data ?? [])]);

/** `answer` gets the number of the shard that is asked for. */
async function serveShards(context, answer = (number, ...exchange) => ranged(...exchange, { file: shard(number) })) {
  const asked = [];
  const server = await listen((request, response) => {
    asked.push(Number(/\d+/.exec(request.url)));
    answer(asked.at(-1), request, response);
  });
  context.after(server.close);
  return {
    asked,
    open: (count, options) => fromTar(`${server.url}/shard-{0..${count - 1}}.tar`, { stream: true, ...options }),
  };
}

test("10,000 shards open with no request to any but the first, and a batch needs only a few more", async (context) => {
  const { asked, open } = await serveShards(context);
  const data = await open(10_000, { window: 16 });
  assert.deepEqual([...new Set(asked)], [0]);
  const loader = await DataLoader.create(data, { batchSize: 8, shuffle: true });
  await take(loader, 1);
  await loader.close();
  assert.ok(new Set(asked).size <= 1 + 8 + 4);
});

test("restoring at 99% of an epoch fetches only the shards of that window", async (context) => {
  const { asked, open } = await serveShards(context);
  const options = { batchSize: 4, shuffle: true, seed: 1 };
  const first = await DataLoader.create(await open(200, { window: 16, interleave: 4 }), options);
  const before = labelsOf(await take(first, 198));
  const resumed = await DataLoader.create(await open(200, { window: 16, interleave: 4 }), options);
  resumed.restore(first.save());
  await first.close();
  asked.length = 0;
  const rest = labelsOf(await all(resumed));
  assert.deepEqual(sorted([...before, ...rest]), range(800));
  assert.deepEqual(sorted(new Set(asked)), sorted(new Set([...before.slice(-8), ...rest].map((i) => i >> 2))));
});

test("from the second epoch on the next is read ahead, which changes none of its batches", async (context) => {
  const { asked, open } = await serveShards(context);
  const [data, options] = [await open(6), { batchSize: 4, shuffle: true, seed: 1 }];
  const [loader, plain] = [
    await DataLoader.create(data, options),
    await DataLoader.create(data, { ...options, workers: 0 }),
  ];
  const expected = [];
  while (expected.length < 6) expected.push(labelsOf(await all(plain)));
  assert.deepEqual(labelsOf(await all(loader)), expected[0]);
  asked.length = 0;
  assert.deepEqual(labelsOf(await all(loader)), expected[1]);
  await until(() => asked.length === 2 * 6);
  for (const number of [2, 3, 5, 0]) {
    if (loader.epoch !== number) loader.epoch = number;
    assert.deepEqual(labelsOf(await all(loader)), expected[number]);
  }
  await Promise.all([loader.close(), plain.close()]);
});

test("reads are long, and a connection that drops goes on from its byte", async (context) => {
  const [file, ranges] = [gzipSync(shard(0, 60, 100_000), { level: 0 }), []];
  const { open } = await serveShards(context, (_, request, response) => {
    const drop = (body) => response.write(body.subarray(0, 70_000), () => response.socket.end());
    ranges.push(request.headers.range.match(/\d+/g).map(Number));
    ranged(request, response, { file, send: ranges.length === 3 ? drop : undefined });
  });
  assert.deepEqual(labelsOf(await epoch(await open(1), { batchSize: 10 })), range(60));
  assert.ok(ranges.length < 9 && ranges[3][0] <= ranges[2][0] + 70_000 && ranges[3][0] > ranges[2][0], String(ranges));
});

test("what the zstd program writes gives the same batches as plain shards", async (context) => {
  const packers = [
    (file) => file,
    ...[["-19", "--long"], ["--no-check"]].map((flags) => (input) => execFileSync("zstd", flags, { input })),
  ];
  const results = [];
  for (const pack of packers) {
    const files = range(3).map((number) => pack(shard(number, 30, 20_000)));
    const { open } = await serveShards(context, (number, ...exchange) => ranged(...exchange, { file: files[number] }));
    results.push(labelsOf(await epoch(await open(3), { batchSize: 7, shuffle: true, seed: 1 })));
  }
  assert.deepEqual([results[1], results[2], sorted(results[0])], [results[0], results[0], range(90)]);
});

test("a shard that is missing is an IO error, and one that is damaged can be skipped", async (context) => {
  let isUp = false;
  const { open } = await serveShards(context, (number, request, response) =>
    number === 1 && !isUp
      ? response.writeHead(404).end()
      : ranged(request, response, { file: shard(number).slice(0, number === 2 ? 2600 : undefined) }),
  );
  const loader = await DataLoader.create(await open(4), { batchSize: 100, maxSkipped: 1 });
  const { code, file, message } = await thrownBy(all(loader));
  assert.deepEqual([code, /shard-1.tar$/.test(file), message.includes("the server answered 404")], ["IO", true, true]);
  isUp = true;
  const batches = await all(loader);
  assert.deepEqual(labelsOf(batches), [...range(9), ...range(4, 12)]);
  assert.match(
    batches[0].skipped[0].message,
    /shard-2.tar\): at byte 2600: the archive is cut short.*; its records from number 1 on are left out/,
  );
});

test("an empty shard on a server is damage that can be skipped, as it is on disk", async (context) => {
  const { open } = await serveShards(context, (number, request, response) =>
    number === 1
      ? ranged(request, response, { file: shard(1) })
      : response.writeHead(416, { "Content-Range": "bytes */0" }).end(),
  );
  const batches = await epoch(await open(3), { batchSize: 9, maxSkipped: 2 });
  assert.deepEqual([labelsOf(batches), batches.flatMap(({ skipped }) => skipped).length], [range(4, 4), 2]);
});

test("a large shard is refused where the server would send it whole", async (context) => {
  const { open } = await serveShards(context, (number, _, response) =>
    number === 0 ? response.end(shard(0)) : response.writeHead(200, { "Content-Length": 1e9 }).write(shard(1)),
  );
  await fails(epoch(await open(2), { batchSize: 9 }), "IO", "the server does not answer Range requests");
});

test("a failure while a restored window is read again keeps its cause, and the next try goes on", async () => {
  let failure;
  const load = (chunk) => {
    if (failure && chunk === 1) throw failure;
    return range(4, 4 * chunk).map((label) => ({ label }));
  };
  const data = await fromChunks({ length: 3, window: 12, load });
  const loaderOf = () => DataLoader.create(data, { shuffle: true, seed: 1 });
  const [first, resumed] = [await loaderOf(), await loaderOf()];
  const before = labelsOf(await take(first, 1));
  failure = new Error("the database is busy");
  resumed.restore(first.save());
  const { code, cause } = await thrownBy(all(resumed));
  assert.deepEqual([code, cause], ["CALLBACK", failure]);
  failure = undefined;
  assert.deepEqual(sorted([...before, ...labelsOf(await all(resumed))]), range(12));
  await first.close();
});

test("servers that misbehave give a stream the right tokens, or an error", async (context) => {
  const server = await misbehave();
  context.after(server.close);
  const read = async (path) => {
    const data = await fromTokens(`${server.url}/${path}`, { sequenceLength: 10_000, stream: true });
    const tokens = (await epoch(data, { batchSize: 10 })).flatMap(({ fields }) => [...fields.x.data]);
    return tokens.length === 400_000 && tokens.every((token, at) => token === at) ? "right" : "wrong";
  };
  // A file that changes after its last read has been read right.
  const check = async ([path, [, words = "right"]]) => {
    const result = await read(path).catch(({ message }) => message);
    assert.ok(result.includes(words) || (words.includes("changed") && result === "right"), `${path}: ${result}`);
  };
  await Promise.all(Object.entries(SERVERS).map(check));
});

const [OLD, NEW] = ["a", "b"].map((letter) => letter.repeat(40));
const files = (first) => ({
  "README.md": new Uint8Array(1),
  ...Object.fromEntries(range(5).map((at) => [`data/${at < 4 ? "train" : "more/x #"}${at}.tar`, shard(first + at)])),
});

async function hubFor(context, options) {
  const settings = {
    repository: "datasets/owner/name",
    commits: { [OLD]: files(0), [NEW]: files(10) },
    branches: { main: OLD },
    ...options,
  };
  const hub = await mockHub(settings);
  Object.assign(process.env, { HF_ENDPOINT: `${hub.url}/`, HF_TOKEN: settings.token ?? "" });
  context.after(hub.close);
  return { ...hub, ...settings };
}
const streamed = async (files, options) =>
  labelsOf(await epoch(await fromTar(files, { stream: true, ...options }), { batchSize: 9 }));

test("hf:// takes patterns, revisions and models, and stays at the commit that it began with", async (context) => {
  const hub = await hubFor(context);
  const data = await fromTar("hf://datasets/owner/name/data/*.tar", { stream: true });
  hub.branches.main = hub.branches["refs/convert/parquet"] = NEW;
  assert.deepEqual(labelsOf(await epoch(data, { batchSize: 9 })), range(16));
  assert.deepEqual(
    hub.requests.filter(({ revision }) => revision === "main").map(({ kind }) => kind),
    ["revision"],
  );
  assert.deepEqual(labelsOf(await epoch(fromPipeline(data.toPipeline()), { batchSize: 9 })), range(16, 40));
  assert.deepEqual(await streamed(`hf://datasets/owner/name@${OLD}/**/*.tar`), [...range(4, 16), ...range(16)]);
  assert.deepEqual(await streamed("hf://datasets/owner/name@refs/convert/parquet/data/train{1..2}.tar"), range(8, 44));
  await hubFor(context, {
    repository: "owner/model",
    commits: { [OLD]: { "cat/1.png": await png(1, 1, [7]), "dog/1.png": await png(1, 1, [9]) } },
  });
  assert.deepEqual([...(await (await fromImages("hf://owner/model/*/*.png")).get(1)).image.data], [9, 9, 9]);
});

test("the token goes to the Hub alone, a signed URL is renewed, and a rate limit is waited out", async (context) => {
  const hub = await hubFor(context, { token: "hf_secret" });
  const data = await fromTar("hf://datasets/owner/name/data/train0.tar", { stream: true });
  Object.assign(hub.state, { signature: 1, limited: 1 });
  assert.deepEqual(labelsOf(await epoch(data)), range(4));
  assert.equal(hub.requests.filter(({ kind }) => kind === "resolve").length, 3);
  assert.deepEqual(
    [...new Set(hub.requests.filter(({ kind }) => kind === "store").map(({ authorization }) => authorization))],
    [undefined],
  );
  assert.doesNotMatch(data.toPipeline(), /secret/);
  process.env.HF_TOKEN = "hf_wrong";
  const { message } = await thrownBy(streamed("hf://datasets/owner/name/data/*.tar"));
  assert.ok(
    message.includes("401 for owner/name at the revision main") &&
      message.includes("HF_TOKEN") &&
      !message.includes("wrong"),
    message,
  );
  assert.deepEqual(
    await streamed("hf://datasets/owner/name/data/train0.tar", { headers: { Authorization: "Bearer hf_secret" } }),
    range(4),
  );
});

test("what is not on the Hub is named", async (context) => {
  await hubFor(context);
  await fails(
    streamed("hf://datasets/owner/name/data/none.tar"),
    "IO",
    "hf://datasets/owner/name/data/none.tar: the server answered 404",
  );
  await fails(
    streamed("hf://datasets/owner/name/data/*.zst"),
    "IO",
    "no file matches hf://datasets/owner/name/data/*.zst",
  );
  await fails(streamed("hf://datasets/owner/name@v9/a.tar"), "IO", "404 for owner/name at the revision v9");
  for (const href of ["hf://datasets/owner/name", "hf://owner", "hf://datasets/owner/name/../x"])
    await fails(streamed(href), "INVALID_OPTION", "expected hf://datasets/OWNER/NAME");
});
