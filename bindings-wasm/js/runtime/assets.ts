// Finds the files that lie beside the package's script: two WebAssembly modules, and two scripts for workers.
import { BatchlineError, messageOf } from "../errors.js";
import { builtin } from "./platform.js";

export type Build = "threads" | "plain";
export type Script = "worker" | "isolated-worker";

/** Each module in base 64, and each script's text. */
export type Embedded = Record<Build | Script, string>;

let embedded: Embedded | undefined;
const blobUrls: Partial<Record<Script, string>> = {};

/** Has a page use these copies in place of the files. */
export function useEmbedded(copies: Embedded): void {
  if (!builtin) embedded = copies;
}

/** Bundlers recognise exactly this form, and copy the file that it names. The scripts import nothing, so that is enough. */
export function urlOf(asset: Build | Script): URL {
  switch (asset) {
    case "threads":
      return new URL("./threads.wasm", import.meta.url);
    case "plain":
      return new URL("./plain.wasm", import.meta.url);
    case "worker":
      return new URL("./worker.js", import.meta.url);
    case "isolated-worker":
      return new URL("./isolated-worker.js", import.meta.url);
  }
}

/** The URL from which a page can start `script` as a worker. It must be of the page's own origin, as a Blob's is. */
export function workerUrlOf(script: Script): string {
  const blobOf = (text: string): string => URL.createObjectURL(new Blob([text], { type: "text/javascript" }));
  if (embedded) return (blobUrls[script] ??= blobOf(embedded[script]));
  const { origin, href } = urlOf(script);
  return origin === location.origin ? href : (blobUrls[script] ??= blobOf(`import ${JSON.stringify(href)};`));
}

async function moduleOf(build: Build): Promise<WebAssembly.Module> {
  if (builtin) return WebAssembly.compile(await builtin("node:fs/promises").readFile(urlOf(build)));
  if (embedded) return WebAssembly.compile(Uint8Array.from(atob(embedded[build]), (letter) => letter.charCodeAt(0)));
  const response = await fetch(urlOf(build));
  if (!response.ok) throw new Error(`the server answered ${String(response.status)}`);
  // This compiles while it downloads, and lets the browser keep the machine code for the next visit. It takes only that type.
  if (response.headers.get("Content-Type") === "application/wasm") return WebAssembly.compileStreaming(response);
  return WebAssembly.compile(await response.arrayBuffer());
}

export async function compile(build: Build): Promise<WebAssembly.Module> {
  try {
    return await moduleOf(build);
  } catch (cause) {
    const file = embedded ? `${build}.wasm` : urlOf(build).href;
    throw new BatchlineError("IO", `${file}: batchline could not load its WebAssembly: ${messageOf(cause)}`, {
      file,
      cause,
    });
  }
}
