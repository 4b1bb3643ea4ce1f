// Servers on loopback that misbehave as real ones do, and what a loader must make of each.
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { shard } from "./formats.mjs";
import { until } from "./helpers.mjs";

const tokens = (shift) => shard(Uint32Array.from({ length: 400_001 }, (_, at) => at + shift));
const [FILE, OTHER] = [tokens(0), tokens(1)];

const GZIPPED = gzipSync(FILE, { level: 1 });

/** Answers as a good server does. `send` may spoil the body. */
export function ranged({ headers }, response, { file = FILE, most = Infinity, etag = '"1"', send } = {}) {
  if (!headers.range) return response.writeHead(200, { "Content-Length": file.length, ETag: etag }).end(file);
  const [, first, last] = /bytes=(\d+)-(\d*)/.exec(headers.range);
  const body = file.subarray(Number(first), Math.min(Number(first) + most, Number(last || Infinity) + 1));
  const range = `bytes ${first}-${Number(first) + body.length - 1}/${file.length}`;
  response.writeHead(206, { "Content-Length": body.length, "Content-Range": range, ETag: etag });
  if (send) send(body);
  else response.end(body);
}

/** Lets a page of another origin see only these headers, beside the few that it always sees. */
const exposing = (names, answer) => (request, response, n) =>
  answer(request, response.setHeader("Access-Control-Expose-Headers", names), n);
const capped = (request, response) => ranged(request, response, { most: 70_000 });
/** As Vite and object stores send a .gz file. */
const encoded = (request, response) =>
  ranged(request, response.setHeader("Content-Encoding", "gzip"), { file: GZIPPED });
const page = (response) => response.writeHead(200, { "Content-Type": "text/html" }).end("<html>Sign in</html>");
const drop = (response, bytes) => (body) => response.write(body.subarray(0, bytes), () => response.socket?.end());

/** For each path: how it answers its nth request, and the words of the error, if there should be one; and those in a page, if they differ. */
export const SERVERS = {
  good: [ranged],
  "ignores-range": [(_, response) => response.end(FILE)],
  "ignores-later-ranges": [(request, response, n) => (n === 0 ? ranged(request, response) : response.end(FILE))],
  "caps-ranges": [capped],
  "hides-its-headers": [exposing("", ranged)],
  "caps-ranges-and-hides-its-headers": [exposing("", capped)],
  encodes: [encoded],
  "encodes-and-hides-that": [exposing("Content-Range, ETag", encoded)],
  "encodes-and-hides-its-headers": [exposing("", encoded)],
  "is-not-ready": [(_, response) => response.writeHead(202).end("{}"), "the server answered 202"],
  "encodes-later": [
    (request, response, n) => (n < 2 ? ranged : encoded)(request, response),
    "right",
    "Failed to fetch",
  ],
  "knows-no-size": [
    (request, response) => {
      const writeHead = response.writeHead.bind(response);
      response.writeHead = (status, { "Content-Range": range, ...headers }) =>
        writeHead(status, { ...headers, ...(range && { "Content-Range": range.replace(/\d+$/, "*") }) });
      capped(request, response);
    },
  ],
  "is-behind-cloudflare": [
    (request, response, n) =>
      [0, 1, 5].includes(n) ? response.writeHead([520, 524][n] ?? 522).end() : ranged(request, response),
  ],
  redirects: [(_, response) => response.writeHead(302, { Location: "/good" }).end()],
  "is-busy-at-times": [
    (request, response, n) => ([0, 1, 4].includes(n) ? response.writeHead(503).end() : ranged(request, response)),
  ],
  "drops-at-times": [(request, response, n) => ranged(request, response, n < 3 ? { send: drop(response, 999) } : {})],
  "always-drops": [
    (_, response) => drop(response.writeHead(200, { "Content-Length": 9 }), 0)(FILE),
    "the connection failed",
  ],
  "is-always-busy": [(_, response) => response.writeHead(503).end(), "the server answered 503, in 4 tries"],
  missing: [(_, response) => response.writeHead(404).end(), "/missing: the server answered 404"],
  "sends-a-page": [(_, response) => page(response), "a web page"],
  "sends-a-page-later": [
    (request, response, n) => (n === 0 ? ranged(request, response) : page(response)),
    "a web page",
  ],
  changes: [
    (request, response, n) => ranged(request, response, n < 3 ? {} : { file: OTHER, etag: '"2"' }),
    "the file has changed",
  ],
  shrinks: [
    (request, response, n) => ranged(request, response, { file: n < 3 ? FILE : FILE.subarray(4) }),
    "the file has changed",
  ],
};

/** A server on loopback, which `answer` speaks for. */
export async function listen(answer) {
  const server = createServer(answer);
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}

/** The path /stalls answers no request after its first twenty, if its query has the word "late". */
export async function misbehave() {
  const counts = new Map();
  const stalled = new Set();
  const server = await listen((request, response) => {
    const [path, count] = [request.url.slice(1).replace(/\?.*/, ""), (counts.get(request.url) ?? -1) + 1];
    counts.set(request.url, count);
    response.setHeader("Access-Control-Allow-Origin", "*").setHeader("Access-Control-Expose-Headers", "*");
    if (path !== "stalls") return SERVERS[path][0](request, response, count);
    if (count < 20 || !request.url.includes("late")) return ranged(request, response);
    if (!response.destroyed) stalled.add(response.on("close", () => stalled.delete(response)));
  });
  // The client must have given up each request that got no answer.
  return { ...server, counts, untilNoneStalls: () => until(() => stalled.size === 0) };
}

/** Runs in Node and in a page. It gives "right", or the error's message. */
export async function readTokensAt(url) {
  const { BatchlineError, DataLoader, fromTokens } = await import("batchline");
  try {
    const data = await fromTokens(`${url}?token=secret`, { sequenceLength: 10_000, preload: false });
    let samples = 0;
    for await (const { fields, indices } of await DataLoader.create(data, { batchSize: 10, shuffle: true, seed: 1 })) {
      const right = fields.y.data.every(
        (token, at) => token === 10_000 * indices[Math.floor(at / 10_000)] + (at % 10_000) + 1,
      );
      samples += right ? indices.length : NaN;
    }
    return samples === 40 ? "right" : "wrong";
  } catch (error) {
    if (error instanceof BatchlineError && !error.message.includes("secret")) return error.message;
    throw error;
  }
}
