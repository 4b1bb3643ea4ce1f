// Servers on loopback that misbehave as real ones do, and what a loader must make of each.
import { createServer } from "node:http";
import { shard } from "./formats.mjs";
import { until } from "./helpers.mjs";

const tokens = (shift) => shard(Uint32Array.from({ length: 400_001 }, (_, at) => at + shift));
const [FILE, OTHER] = [tokens(0), tokens(1)];

/** Answers as a good server does. `send` may spoil the body. */
function ranged({ headers }, response, { file = FILE, most = Infinity, etag = '"1"', send } = {}) {
  const [, first, last] = /bytes=(\d+)-(\d*)/.exec(headers.range);
  const body = file.subarray(Number(first), Math.min(Number(first) + most, Number(last || Infinity) + 1));
  const range = `bytes ${first}-${Number(first) + body.length - 1}/${file.length}`;
  response.writeHead(206, { "Content-Length": body.length, "Content-Range": range, ETag: etag });
  if (send) send(body);
  else response.end(body);
}

const page = (response) => response.writeHead(200, { "Content-Type": "text/html" }).end("<html>Sign in</html>");
const drop = (response, bytes) => (body) =>
  response.write(body.subarray(0, bytes), () => setTimeout(() => response.destroy(), 20));

/** For each path: how it answers its nth request, and the words of the error, if there should be one. */
export const SERVERS = {
  good: [ranged],
  "ignores-range": [(_, response) => response.end(FILE)],
  "ignores-later-ranges": [(request, response, n) => (n === 0 ? ranged(request, response) : response.end(FILE))],
  "caps-ranges": [(request, response) => ranged(request, response, { most: 70_000 })],
  "is-busy-at-times": [
    (request, response, n) => ([0, 1, 4].includes(n) ? response.writeHead(503).end() : ranged(request, response)),
  ],
  "drops-at-times": [(request, response, n) => ranged(request, response, n < 4 ? { send: drop(response, 999) } : {})],
  "always-drops": [
    (request, response) => ranged(request, response, { send: drop(response, 0) }),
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
    (request, response, n) => ranged(request, response, n === 0 ? {} : { file: OTHER, etag: '"2"' }),
    "the file has changed",
  ],
  shrinks: [
    (request, response, n) => ranged(request, response, { file: n === 0 ? FILE : FILE.subarray(4) }),
    "the file has changed",
  ],
};

export async function misbehave() {
  const counts = new Map();
  const stalled = new Set();
  let [open, mostOpen] = [0, 0];
  const server = createServer((request, response) => {
    const path = request.url.slice(1).replace(/\?.*/, "");
    counts.set(request.url, (counts.get(request.url) ?? -1) + 1);
    response.setHeader("Access-Control-Allow-Origin", "*").setHeader("Access-Control-Expose-Headers", "*");
    mostOpen = Math.max(mostOpen, (open += 1));
    setTimeout(() => {
      open -= 1;
      if (path !== "stalls") return SERVERS[path][0](request, response, counts.get(request.url));
      if (counts.get(request.url) < 20) return ranged(request, response);
      if (!response.destroyed) stalled.add(response.on("close", () => stalled.delete(response)));
    }, 2);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    counts,
    /** The client must have given up each request that got no answer. */
    untilNoneStalls: () => until(() => stalled.size === 0),
    mostOpen: () => mostOpen,
    close: () => server.close().closeAllConnections(),
  };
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
