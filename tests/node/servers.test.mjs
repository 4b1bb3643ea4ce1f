// Files on servers. Where a test needs requests to overlap, its server holds the answers until they do.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { inspect } from "node:util";
import { gzipSync } from "node:zlib";
import { DataLoader, PatchQueue, fromCsv, fromIdx, fromImages, fromTokens, writeNifti } from "batchline";
import { join, png, shard } from "../support/formats.mjs";
import { all, epoch, fails, gate, range, take, until, whole } from "../support/helpers.mjs";
import { SERVERS, listen, misbehave, ranged, readTokensAt } from "../support/servers.mjs";

const misbehaving = await misbehave();
after(misbehaving.close);

async function serve(context, answer) {
  const { url, close } = await listen(answer);
  context.after(close);
  return url;
}

const redirect = (response, location) => response.writeHead(302, { Location: location }).end();
const TABLE = join("a\n1\n2\n");
const BY_RANGE = { sequenceLength: 100, preload: false };
/** Samples that lie too far apart for their ranges to be merged. */
const scattered = (data, count = 40) => data.subset(range(count).map((at) => (at % 40) * 100));

for (const [path, [, words = "right"]] of Object.entries(SERVERS)) {
  test(`a server that ${path}: ${words}`, async () => {
    const result = await readTokensAt(`${misbehaving.url}/${path}`);
    assert.ok(result.includes(words), result);
  });
}

test("requests are merged, and a file that is held takes one", async () => {
  const { url, counts } = misbehaving;
  await fromTokens(`${url}/good?held`, { sequenceLength: 9 });
  await epoch(fromTokens(`${url}/good?ranged`, BY_RANGE), { batchSize: 1000, maxJobs: 4 });
  assert.equal(counts.get("/good?held") + 1, 1);
  // One opens it, and each batch takes one: the epoch's four, and those that were prefetched beyond it.
  assert.ok(counts.get("/good?ranged") + 1 <= 1 + 4 + 4);
});

test("an origin gets 16 requests at once and no more, and holds up no other while it stalls", async (context) => {
  const [held, released] = [[], gate()];
  let [isHolding, open, mostOpen] = [false, 0, 0];
  const url = await serve(context, async (request, response) => {
    if (isHolding) await (held.push(request), released.opened);
    ranged(request, response);
  });
  const counting = async (...request) => {
    mostOpen = Math.max(mostOpen, (open += 1));
    return fetch(...request).finally(() => (open -= 1));
  };
  const files = await Promise.all(
    ["a", "b"].map((name) => fromTokens(`${url}/${name}`, { ...BY_RANGE, fetch: counting })),
  );
  isHolding = true;
  const stalled = Promise.all(files.map((data) => epoch(scattered(data), { batchSize: 40 })));
  await until(() => held.length === 16);
  assert.equal(await readTokensAt(`${misbehaving.url}/good`), "right");
  released.open();
  assert.deepEqual([(await stalled).flat().length, mostOpen], [2, 16]);
});

test("files are opened in parallel, and those that are held are also fetched in parallel", async (context) => {
  const [file, volume] = [
    shard(new Uint16Array(20_000).fill(3)),
    await writeNifti({ data: new Uint8Array(8000), shape: [20, 20, 20] }),
  ];
  const gates = { head: [gate(), 0], rest: [gate(), 0] };
  const url = await serve(context, async (request, response) => {
    const phase = request.headers.range === "bytes=0-4095" ? gates.head : !request.url.endsWith("/0") && gates.rest;
    if (phase && ++phase[1] === 8) phase[0].open();
    await phase?.[0]?.opened;
    ranged(request, response, { file: request.url.includes("nii") ? volume : file });
  });
  const tokens = await fromTokens(
    range(30).map((at) => `${url}/${at}`),
    { sequenceLength: 19_999 },
  );
  assert.deepEqual([gates.head[1], gates.rest[1], new Set((await whole(tokens)).x.data)], [30, 29, new Set([3])]);
  [gates.head, gates.rest] = [[gate(), 0], undefined];
  const subjects = range(10).map((at) => ({ t1: `${url}/${at}.nii`, t2: `${url}/${at}b.nii` }));
  assert.equal((await PatchQueue.create(subjects, { patchSize: 2, maxLength: 1, samplesPerVolume: 1 })).length, 10);
  assert.equal(gates.head[1], 20);
});

test("of several files, a missing one is named, and those that are encoded or ignore ranges are whole", async () => {
  const urls = ["good", "encodes", "ignores-range", "caps-ranges"].map((path) => `${misbehaving.url}/${path}?several`);
  for (const preload of [true, false]) {
    const data = await fromTokens(urls, { sequenceLength: 100_000, preload });
    const { y } = await whole(data.subset([3, 7, 11, 15]));
    assert.deepEqual(
      [data.length, ...range(4, 1).map((row) => y.data[row * 100_000 - 1])],
      [16, ...Array(4).fill(400_000)],
    );
  }
  await fails(fromTokens([...urls, `${misbehaving.url}/missing`], BY_RANGE), "IO", "/missing: the server answered 404");
});

test("a part that comes in place of a whole file is an error", async (context) => {
  const picture = await png(1, 1, [1]);
  const url = await serve(context, (request, response) =>
    ranged({ headers: { range: "bytes=0-9" } }, response, { file: picture }),
  );
  await fails(whole(fromImages([`${url}/a.png`])), "IO", "only a part of the file");
  const short = () => new Response(TABLE.subarray(0, 4), { headers: { "Content-Length": TABLE.length } });
  await fails(fromCsv(`${url}/t.csv`, { fetch: short }), "IO", "the response broke off");
});

test("a gzipped table that is sent with Content-Encoding has all its rows, or is refused", async (context) => {
  let file = gzipSync(`a\n${"12345\n".repeat(20_000)}`);
  const url = await serve(context, (request, response) =>
    ranged(request, response.setHeader("Content-Encoding", "gzip"), { file }),
  );
  assert.equal((await fromCsv(`${url}/t.csv.gz`)).length, 20_000);
  file = file.subarray(0, file.length - 50);
  await fails(fromCsv(`${url}/t.csv.gz`), "FORMAT", "t.csv.gz: the file is cut short");
});

test("headers go to the file's own origin alone, also with a fetch of the user's, and enter no error", async (context) => {
  const seen = [];
  const record = (name, { headers }) => seen.push(`${name} ${headers.authorization} ${headers["x-key"]}`);
  const store = await serve(
    context,
    (request, response) => (record("store", request), ranged(request, response, { file: TABLE })),
  );
  const hub = await serve(context, (request, response) => {
    record("hub", request);
    if (request.url === "/denied") response.writeHead(401).end();
    else redirect(response, request.url === "/t.csv" ? "/moved" : `${store}/t.csv`);
  });
  const headers = { Authorization: "secret", "X-Key": "secret" };
  const signing = (url, init) => fetch(url, { ...init, headers: { ...init.headers, Authorization: "secret" } });
  for (const [options, own] of [
    [{ headers }, "secret secret"],
    [{ headers: new Headers(headers), fetch: (...request) => fetch(...request) }, "secret secret"],
    [{ fetch: signing }, "secret undefined"],
    [{ fetch: signing, headers: { "X-Key": "secret" } }, "secret secret"],
  ]) {
    assert.equal((await fromCsv(`${hub}/t.csv`, options)).length, 2);
    assert.deepEqual(seen.splice(0), [`hub ${own}`, `hub ${own}`, "store undefined undefined"]);
  }
  const errors = [
    await fails(fromCsv("s3://user:secret@bucket/t.csv?secret"), "INVALID_OPTION", "s3:// URLs are not read"),
    await fails(fromCsv(`${hub}/denied`, { headers }), "IO", "the server answered 401"),
    await fails(fromCsv(hub, { headers: { "X-Key": "secret\nline" } }), "INVALID_OPTION", 'the header "X-Key"'),
    await fails(fromCsv(hub, { headers: "secret" }), "INVALID_OPTION", "headers takes an object"),
    await fails(fromIdx({ y: `${hub.replace("//", "//user:secret@")}/denied` }), "IO", `${hub}/denied`),
  ];
  assert.ok(!inspect(errors, { depth: 9 }).includes("secret"));
});

test("a redirect's target is reused until it expires, and then one request finds the next", async (context) => {
  let [resolved, signature] = [0, 0];
  const store = await serve(context, (request, response) =>
    request.url === `/${signature}` ? ranged(request, response) : response.writeHead(403).end(),
  );
  const hub = await serve(context, (_, response) => ((resolved += 1), redirect(response, `${store}/${signature}`)));
  const data = scattered(await fromTokens(`${hub}/s.bin`, BY_RANGE)).map((sample) => sample);
  for (const expected of [1, 2, 3, 4, 5, 6]) {
    assert.deepEqual([(await epoch(data, { batchSize: 40 })).length, resolved], [1, expected]);
    signature += 1;
  }
  const loop = await serve(context, (request, response) => redirect(response, request.url));
  await fails(fromCsv(loop), "IO", "redirected more than 20 times");
});

test("a stated wait is kept by every request to that origin, and a very long one is an error", async (context) => {
  const limits = [
    { RateLimit: '"api";r=9;t=300, "resolvers";r=0;t=1' },
    { "Retry-After": "1" },
    { RateLimit: "limit=9, remaining=0, reset=1" },
  ];
  const waits = limits.map(async (headers) => {
    const [times, refused] = [[], gate()];
    const url = await serve(context, (request, response) =>
      times.push(performance.now()) === 1
        ? response.writeHead(429, headers).end()
        : ranged(request, response, { file: TABLE }),
    );
    const noticing = (...request) => fetch(...request).finally(() => setImmediate(refused.open));
    await Promise.all([fromCsv(`${url}/a`, { fetch: noticing }), refused.opened.then(() => fromCsv(`${url}/b`))]);
    // A slow machine only makes these longer.
    return times.slice(1).map((time) => time - times[0] >= 1000);
  });
  assert.deepEqual(await Promise.all(waits), Array(3).fill([true, true]));
  const url = await serve(context, (_, response) => response.writeHead(429, { "Retry-After": "7200" }).end());
  await fails(fromCsv(url), "IO", "429, and asks for a wait of 120 minutes");
});

test("closing a loader gives its turns at the origin back", async (context) => {
  let held;
  const url = await serve(context, (request, response) => (held ? held.push(response) : ranged(request, response)));
  const data = scattered(await fromTokens(`${url}/s.bin`, BY_RANGE));
  held = [];
  const loader = await DataLoader.create(data, { batchSize: 40 });
  const waiting = fails(take(loader, 1), "CLOSED", "closed");
  await until(() => held.length === 16);
  held = undefined;
  await Promise.all([loader.close(), waiting]);
  assert.equal((await all(await DataLoader.create(data, { batchSize: 40 }))).length, 1);
});
