// The ways in which users name a file.
import * as check from "../checks.js";
import { BatchlineError, messageOf } from "../errors.js";
import { builtin, node } from "../runtime/platform.js";
import { bytesOf } from "../tensor.js";
import { DiskSource } from "./disk.js";
import { Endpoint, type NetworkOptions } from "./endpoint.js";
import { isOnHub, onHub } from "./hub.js";
import { BlobSource, BytesSource, type Source } from "./source.js";
import { UrlSource } from "./url.js";

/** A browser's `FileSystemFileHandle`, or Node's `FileHandle`. */
export type FileHandleLike = { getFile(): Promise<Blob> } | { fd: number; stat(): Promise<{ size: number }> };

/** A path (in Node), a URL, a `Blob` or `File`, a file handle, or the bytes themselves. */
export type FileLike = string | URL | Blob | FileHandleLike | ArrayBuffer | ArrayBufferView;

/** @internal The absolute path that `file` stands for, if it is one. */
export function pathOf(file: unknown): string | undefined {
  if (!builtin || !(typeof file === "string" || file instanceof URL)) return undefined;
  const href = String(file);
  if (/^file:/i.test(href)) return builtin("node:url").fileURLToPath(href);
  if (/^(https?|data|blob):/i.test(href) || isOnHub(href)) return undefined;
  // The rest of such a URL may hold a secret.
  const [scheme] = /^[a-z][a-z\d+.-]+:\/\//i.exec(href) ?? [];
  if (scheme)
    throw new BatchlineError("INVALID_OPTION", `${scheme} URLs are not read: give a path, or an HTTP or hf:// URL`);
  return builtin("node:path").resolve(href);
}

/** A URL that has no query, without its origin and with its escapes undone. */
function pathInUrl(url: string): string {
  const path = url.replace(/^\w+:\/\/[^/]*/, "");
  return path.replace(/(%[\da-f]{2})+/gi, (escaped) => new URLSearchParams(`=${escaped}`).get("") ?? escaped);
}

/** @internal `unnamed` is what to call a file that has no name of its own. */
export function recognise(file: unknown, unnamed: string, network: NetworkOptions): Source {
  if (isOnHub(file)) {
    const [repository, path] = onHub(String(file), network);
    return new UrlSource(String(file), `/${path}`, repository.endpoint(path));
  }
  if (typeof file === "string" || file instanceof URL) {
    const path = pathOf(file);
    if (path !== undefined) return new DiskSource(String(file), path);
    const { name, url } = addressOf(String(file), unnamed);
    return new UrlSource(name, /^(data|blob):/i.test(url) ? "" : pathInUrl(name), new Endpoint(url, network));
  }
  if (file instanceof ArrayBuffer) return new BytesSource(unnamed, new Uint8Array(file));
  if (ArrayBuffer.isView(file)) return new BytesSource(unnamed, bytesOf(file));
  const handle = Object(file) as FileHandleLike & { name?: string; webkitRelativePath?: string };
  const own = [handle.webkitRelativePath, handle.name].find(Boolean);
  const [name, path] = [own ?? unnamed, own?.replaceAll("\\", "/") ?? ""];
  if (file instanceof Blob) return new BlobSource(name, path, () => file);
  if ("getFile" in handle) return new BlobSource(name, path, () => handle.getFile());
  if (builtin && "fd" in handle) return new DiskSource(name, handle);
  return check.refuse(unnamed, file, "a path, a URL, a Blob, a File, a file handle or bytes");
}

/** @internal How a pipeline names `file`: as it was given, so that a relative path stays one. A symbol says why it cannot. */
export function locationOf(file: unknown): string | symbol {
  if (typeof file !== "string" && !(file instanceof URL)) return Symbol(check.show(file));
  const href = String(file);
  if (/^file:/i.test(href)) return pathOf(href) ?? href;
  if (/^(data|blob):/i.test(href)) return Symbol(`a ${href.slice(0, 5)} URL, which other hosts cannot open`);
  if (/^(\w+:)?\/\/[^/]*@/.test(href)) return Symbol("a URL with a password in it");
  // On a server, a question mark begins the query. On disk and on the Hub it stands for any one letter.
  const hasQuery = pathOf(href) === undefined && !/^hf:/i.test(href) && href.includes("?");
  return hasQuery ? Symbol("a URL with a query, which may be a secret (the option fetch can add it)") : href;
}

/** @internal A path or a URL as an absolute URL, since a page's own address may change; and a name for errors. */
export function addressOf(href: string, unnamed: string): { url: string; name: string } {
  const path = pathOf(href);
  if (path !== undefined) return { url: node("node:url").pathToFileURL(path).href, name: href };
  const base = builtin ? undefined : typeof document === "object" ? document.baseURI : location.href;
  // A password or a signed query must not reach logs through an error's message.
  const name = /^data:/i.test(href) ? unnamed : href.replace(/\/\/[^/]*@/, "//").replace(/[?#].*/s, "");
  return { url: URL.canParse(href, base) ? new URL(href, base).href : href, name };
}

/** @internal Why `source` could not be read, in words that hold none of a URL's secrets. */
export function reasonOf(source: Source, thrown: unknown): string {
  const words = messageOf(thrown);
  const href = source instanceof UrlSource ? source.endpoint.href : undefined;
  return href === undefined ? words : words.replaceAll(href, () => source.name);
}

/** @internal */
export function unreadable(source: Source, cause: unknown): BatchlineError {
  return new BatchlineError(
    cause instanceof BatchlineError ? cause.code : "IO",
    `${source.name}: ${reasonOf(source, cause)}`,
    { file: source.name, cause },
  );
}
