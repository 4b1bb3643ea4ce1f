// A static file server on loopback. Usage: serve.mjs FOLDER [PORT]
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join, normalize } from "node:path";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";

/** @type {Record<string, string>} */
const TYPES = {
  ".css": "text/css",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".png": "image/png",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
  ".wasm": "application/wasm",
};
/** These give a page shared memory. */
export const ISOLATION = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

/**
 * @param {string} folder
 * @param {{ port?: number, isolated?: boolean, headers?: Record<string, string> }} options
 * @returns {Promise<{ url: string, requests: string[], close: () => void }>}
 */
export async function serve(folder, { port = 0, isolated = true, headers: extra = {} } = {}) {
  /** @type {string[]} */
  const requests = [];
  const server = createServer(async (request, response) => {
    try {
      // An absolute path, once normalised, has no way up.
      const path = normalize(decodeURIComponent(new URL(request.url ?? "/", "http://host").pathname));
      requests.push(path);
      const file = join(folder, path.endsWith("/") ? `${path}index.html` : path);
      const { size } = await stat(file);
      const type = TYPES[extname(file)] ?? "application/octet-stream";
      const headers = { "Content-Type": type, ...(isolated && ISOLATION), ...extra };
      const [, first, last] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "") ?? [];
      const [start, end] = [Number(first), Math.min(size - 1, Number(last || Infinity))];
      if (start <= end) {
        const range = { "Content-Length": end + 1 - start, "Content-Range": `bytes ${start}-${end}/${size}` };
        await pipeline(createReadStream(file, { start, end }), response.writeHead(206, { ...headers, ...range }));
      } else {
        await pipeline(createReadStream(file), response.writeHead(200, { ...headers, "Content-Length": size }));
      }
    } catch {
      if (!response.headersSent) response.writeHead(404).end("not found");
    }
  });
  await new Promise((resolve, reject) => server.once("error", reject).listen(port, "127.0.0.1", () => resolve(null)));
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${address.port}`, requests, close: () => server.close().closeAllConnections() };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { url } = await serve(process.argv[2] ?? ".", { port: Number(process.argv[3] ?? 8080) });
  console.log(`Serving ${url}/ until you press Ctrl-C`);
}
