// Streams 6 GB of gzipped shards through a tab.
import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { rendererBytesUnwatched } from "./chromium.mjs";
import { tar } from "./formats.mjs";
import { range } from "./helpers.mjs";
import { listen, ranged } from "./servers.mjs";

/** Its samples have `bytes` of noise, and their labels count from 0. */
export const noisyShard = (count, bytes) =>
  tar(
    range(count).flatMap((i) => [
      [`${i}.bin`, randomBytes(bytes)],
      [`${i}.cls`, `${i}`],
    ]),
  );

/** It gives what the page reports of 60 shards of 1,000 samples, and the most memory that its renderer has had. */
export async function streamThroughTab() {
  const file = gzipSync(noisyShard(1000, 100_000), { level: 1 });
  let finish;
  const done = new Promise((resolve) => (finish = resolve));
  const server = await listen((request, response) => {
    response.setHeader("Access-Control-Allow-Origin", "*").setHeader("Access-Control-Expose-Headers", "*");
    const report = new URL(request.url, server.url).searchParams.get("report");
    if (report === null) ranged(request, response, { file });
    else response.end(() => finish(JSON.parse(report)));
  });
  try {
    const path = `/tests/support/stream-page.html?files=${server.url}/shard-{00..59}.tar.gz`;
    const rendererBytes = await rendererBytesUnwatched(path, done);
    return { ...(await done), rendererBytes, fileBytes: 60 * file.length };
  } finally {
    server.close();
  }
}
