// The ways in which users name a file, and reading one from start to end.
import * as check from "../checks.js";
import { BatchlineError, messageOf } from "../errors.js";
import { builtin } from "../runtime/platform.js";
import { inSlices } from "../runtime/turns.js";
import { bytesOf } from "../tensor.js";

/** A browser's `FileSystemFileHandle`, or Node's `FileHandle`. */
export type FileHandleLike = { getFile(): Promise<Blob> } | { fd: number; stat(): Promise<{ size: number }> };

/** A path (in Node), a URL, a `Blob` or `File`, a file handle, or the bytes themselves. */
export type FileLike = string | URL | Blob | FileHandleLike | ArrayBuffer | ArrayBufferView;

export interface Progress {
  /** The file that is being read. */
  file: string;
  /** Its bytes that have been read. */
  loaded: number;
  /** Its size, where that is known. */
  total: number | undefined;
}

export interface ReadOptions {
  /** Stops the reading, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

/** @internal */
export const READ_OPTIONS = { signal: check.signal, onProgress: check.callable };

/** Inflating this much takes about a millisecond, and rarely over ten. */
const PIECE_BYTES = 1 << 16;
const READ_BYTES = 1 << 20;

interface Stream {
  total: number | undefined;
  pieces: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

/** @internal A file that has been recognised, but not opened. */
export interface NamedFile {
  name: string;
  /** The whole URL, which `name` stands in for in messages. */
  href?: string;
  open(signal: AbortSignal | undefined): Promise<Stream>;
}

/** Safari cannot iterate a stream itself. */
async function* piecesOf(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) yield read.value;
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

function openBlob(blob: Blob): Stream {
  return { total: blob.size, pieces: piecesOf(blob.stream()) };
}

async function openUrl(url: string, signal: AbortSignal | undefined): Promise<Stream> {
  const { ok, status, headers, body } = await fetch(url, { signal });
  if (!ok || !body) {
    await body?.cancel();
    throw new Error(`the server answered ${String(status)}`);
  }
  const length = headers.has("content-encoding") ? null : headers.get("content-length");
  return { total: length === null ? undefined : Number(length), pieces: piecesOf(body) };
}

function nodeFile(file: string | URL | { fd: number; stat(): Promise<{ size: number }> }): NamedFile["open"] {
  return async () => {
    const fs = (builtin as NonNullable<typeof builtin>)("node:fs");
    if (typeof file === "string" || file instanceof URL) {
      const { size } = await fs.promises.stat(file);
      return { total: size, pieces: fs.createReadStream(file, { highWaterMark: READ_BYTES }) };
    }
    // The handle stays open, and its own position stays where it was.
    async function* pieces(fd: number): AsyncGenerator<Uint8Array> {
      const read = (builtin as NonNullable<typeof builtin>)("node:util").promisify(fs.read);
      const buffer = new Uint8Array(READ_BYTES);
      for (let position = 0; ;) {
        const { bytesRead } = await read(fd, buffer, 0, READ_BYTES, position);
        if (bytesRead === 0) return;
        yield buffer.subarray(0, bytesRead);
        position += bytesRead;
      }
    }
    return { total: (await file.stat()).size, pieces: pieces(file.fd) };
  };
}

/** @internal `field` names a file that has no name of its own. */
export function recognise(file: unknown, field: string): NamedFile {
  const unnamed = `the file for "${field}"`;
  if (typeof file === "string" || file instanceof URL) {
    const href = String(file);
    if (builtin && !/^(https?|data|blob):/i.test(href)) {
      return { name: href, open: nodeFile(/^file:/i.test(href) ? new URL(href) : href) };
    }
    // A password or a signed query must not reach logs through an error's message.
    const name = /^data:/i.test(href) ? unnamed : href.replace(/\/\/[^/]*@/, "//").replace(/[?#].*/s, "");
    return { name, href, open: (signal) => openUrl(href, signal) };
  }
  if (file instanceof ArrayBuffer || ArrayBuffer.isView(file)) {
    const bytes = file instanceof ArrayBuffer ? new Uint8Array(file) : bytesOf(file);
    return { name: unnamed, open: () => Promise.resolve({ total: bytes.length, pieces: [bytes] }) };
  }
  const handle = Object(file) as FileHandleLike & { name?: string };
  const name = handle.name ?? unnamed;
  if (file instanceof Blob) return { name, open: () => Promise.resolve(openBlob(file)) };
  if ("getFile" in handle) return { name, open: async () => openBlob(await handle.getFile()) };
  if (builtin && "fd" in handle) return { name, open: nodeFile(handle) };
  return check.refuse(unnamed, file, "a path, a URL, a Blob, a File, a file handle or bytes");
}

/** @internal Gives each piece of the file to `take`, and gives way to the event loop between them. */
export async function readThrough(
  file: NamedFile,
  { signal, onProgress }: ReadOptions,
  take: (bytes: Uint8Array) => void,
): Promise<void> {
  let reading = true;
  try {
    signal?.throwIfAborted();
    const { total, pieces } = await file.open(signal);
    let loaded = 0;
    for await (const piece of pieces) {
      reading = false;
      const takeSlice = (start: number, end: number): void => {
        signal?.throwIfAborted();
        take(piece.subarray(start, end));
      };
      await inSlices(piece.length, takeSlice, PIECE_BYTES);
      onProgress?.({ file: file.name, loaded: (loaded += piece.length), total });
      reading = true;
    }
  } catch (cause) {
    signal?.throwIfAborted();
    if (!reading) throw cause;
    const inner = cause instanceof Error && cause.cause ? ` (${messageOf(cause.cause)})` : "";
    const reason = (messageOf(cause) + inner).replaceAll(file.href ?? file.name, () => file.name);
    throw new BatchlineError("IO", `${file.name}: ${reason}`, { file: file.name, cause });
  }
}
