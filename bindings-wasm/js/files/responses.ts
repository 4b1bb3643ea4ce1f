// What a response says about its file, and reading one whole.
import type { Exchange } from "./http.js";
import { Transient } from "./retries.js";

/** A browser may move a Blob to disk, so a download is made of those. */
const BLOB_PART_BYTES = 16 << 20;

export type OnDownload = (loaded: number, total?: number) => void;

/**
 * Whether `fetch` decodes the body. Lengths and ranges then count the encoded bytes, which nobody gets to see, and a
 * range that does not start at the beginning cannot be decoded at all.
 */
export function isEncoded({ headers }: Response): boolean {
  return !["", "identity"].includes(headers.get("content-encoding")?.toLowerCase() ?? "");
}

/** `Content-Length`, which a page can always see. */
export function lengthOf({ headers }: Response): number | undefined {
  return headers.has("content-length") ? Number(headers.get("content-length")) : undefined;
}

/** `Content-Range`: where the body starts and ends, and the file's size if the server knows it. */
export function rangeOf({ headers }: Response): { start: number; end: number; size: number | undefined } | undefined {
  const [stated, first, last, size] = /^bytes[ =](\d+)-(\d+)\/(\d+)?/i.exec(headers.get("content-range") ?? "") ?? [];
  if (stated === undefined) return undefined;
  return { start: Number(first), end: Number(last) + 1, size: size === undefined ? undefined : Number(size) };
}

/** Whether the body is the whole file. Some servers answer a range with 200. */
export function isWhole(response: Response): boolean {
  return response.status !== 206 && response.status !== 416 && !rangeOf(response);
}

/** Whether a request for a range has been refused because the file has no bytes. */
export function isEmpty({ status, headers }: Response): boolean {
  return status === 416 && /^bytes \*\/0$/i.test(headers.get("content-range") ?? "");
}

/** The whole body of an answer to a request for the whole file. */
export async function download(exchange: Exchange, onDownload?: OnDownload): Promise<Blob> {
  const { response, mayHideHeaders } = exchange;
  const [length = 0, range] = [lengthOf(response), rangeOf(response)];
  if (!isWhole(response) && !(range?.start === 0 && range.end === range.size)) {
    throw new Error("the server sent only a part of the file, though all of it was asked for");
  }
  const total = isEncoded(response) ? undefined : lengthOf(response);
  const parts: Blob[] = [];
  let [pieces, loaded] = [[] as BlobPart[], 0];
  for (let piece = await exchange.next(); piece; piece = await exchange.next()) {
    pieces.push(piece.slice());
    loaded += piece.length;
    onDownload?.(loaded, loaded <= length ? total : undefined);
    if (loaded > (parts.length + 1) * BLOB_PART_BYTES) [parts[parts.length], pieces] = [new Blob(pieces), []];
  }
  if (!isEncoded(response) && !mayHideHeaders && loaded < length) throw new Transient("the response broke off");
  // Encoding never makes a file much longer. A browser may stop decoding after the first of several gzip members.
  if (loaded < 0.99 * length - 1024) {
    const sizes = `${String(length)} bytes, which were decoded to only ${String(loaded)}`;
    throw new Error(`the server sent ${sizes}: serve the file without Content-Encoding`);
  }
  return new Blob([...parts, ...pieces]);
}
