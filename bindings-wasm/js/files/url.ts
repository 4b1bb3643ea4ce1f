// A file on a server, read by range requests. If the server ignores those, it is downloaded once.
import { Exchange, Transient, retrying } from "./http.js";
import { Limit } from "./limit.js";
import { readBlob } from "./blobs.js";
import { type Ranges, piecesOf } from "./ranges.js";
import { CHANGED, type Source } from "./source.js";

/** A scan passes over so many bytes rather than ask anew. */
const MOST_DISCARDED_BYTES = 1 << 20;
/** A browser may move a Blob to disk, so a download is made of those. */
const BLOB_PART_BYTES = 16 << 20;

const requests = new Limit(16);

/** A response that is partly read. */
interface Cursor {
  exchange: Exchange;
  /** Where in the file `unread` starts. */
  position: number;
  unread: Uint8Array;
}

type OnDownload = Parameters<Source["size"]>[1];

async function download(exchange: Exchange, total: number | undefined, onDownload?: OnDownload): Promise<Blob> {
  const parts: Blob[] = [];
  let [pieces, loaded] = [[] as BlobPart[], 0];
  for (let piece = await exchange.next(); piece; piece = await exchange.next()) {
    pieces.push(piece as Uint8Array<ArrayBuffer>);
    onDownload?.((loaded += piece.length), total);
    if (loaded > (parts.length + 1) * BLOB_PART_BYTES) [parts[parts.length], pieces] = [new Blob(pieces), []];
  }
  return new Blob([...parts, ...pieces]);
}

export class UrlSource implements Source {
  readonly gapBytes = 32 << 10;
  readonly name: string;
  readonly href: string;
  #size: number | undefined;
  /** The headers that tell versions of the file apart, as they first were. */
  #version: (string | null)[] | undefined;
  #whole: Blob | undefined;
  #downloading: Promise<Blob> | undefined;
  #scan: { cursor?: Cursor } = {};

  constructor(name: string, href: string) {
    this.name = name;
    this.href = href;
  }

  /** It asks for everything, since a page may see the length of another origin's response but not its range. */
  async size(signal: AbortSignal | undefined, onDownload?: OnDownload): Promise<number> {
    if (this.#size === undefined)
      this.#scan.cursor = await retrying(signal, () => this.#ask(0, undefined, signal, onDownload));
    return this.#size as number;
  }

  async read(ranges: Ranges, signal: AbortSignal | undefined): Promise<Uint8Array> {
    if (this.#whole) return readBlob(this.#whole, ranges);
    if (ranges.length === 0) return requests.run(signal, () => retrying(signal, () => this.#readWhole(signal)));
    const [pieces, total] = piecesOf(ranges);
    const result = new Uint8Array(total);
    let failed = false;
    const fetchPiece = async (start: number, end: number, at: number): Promise<void> => {
      const own: { cursor?: Cursor } = {};
      try {
        if (!failed) await this.#fill(result.subarray(at, at + end - start), start, own, signal);
        // Reading to its end leaves the connection fit for the next request.
        await own.cursor?.exchange.next().catch(() => undefined);
      } catch (thrown) {
        failed = true;
        throw thrown;
      } finally {
        own.cursor?.exchange.close();
      }
    };
    await Promise.all(pieces.map(({ start, end, at }) => requests.run(signal, () => fetchPiece(start, end, at))));
    return result;
  }

  async scan(start: number, end: number, signal: AbortSignal | undefined): Promise<Uint8Array> {
    const ahead = start - (this.#scan.cursor?.position ?? start);
    if (ahead < 0 || ahead > MOST_DISCARDED_BYTES) this.endScan();
    const result = new Uint8Array(end - start);
    await this.#fill(result, start, this.#scan, signal);
    return result;
  }

  endScan(): void {
    this.#scan.cursor?.exchange.close();
    this.#scan = {};
  }

  async #readWhole(signal: AbortSignal | undefined): Promise<Uint8Array> {
    const exchange = new Exchange(signal);
    try {
      await exchange.send(this.href, {});
      return await readBlob(await download(exchange, undefined), []);
    } finally {
      exchange.close();
    }
  }

  /** After a dropped connection it goes on from the byte that it had reached. */
  #fill(target: Uint8Array, start: number, held: { cursor?: Cursor }, signal: AbortSignal | undefined): Promise<void> {
    const end = start + target.length;
    let at = start;
    const attempt = async (): Promise<void> => {
      if (!this.#whole) held.cursor ??= await this.#ask(at, held === this.#scan ? undefined : end, signal);
      const { cursor } = held;
      if (!cursor) {
        target.set(await readBlob(this.#whole as Blob, [start, end]));
        return;
      }
      try {
        while (at < end) {
          const piece = cursor.unread.length > 0 ? cursor.unread : await cursor.exchange.next();
          if (!piece) throw new Transient("the response broke off");
          const used = piece.subarray(0, end - cursor.position);
          const wanted = used.subarray(at - cursor.position);
          target.set(wanted, at - start);
          [at, cursor.position, cursor.unread] = [
            at + wanted.length,
            cursor.position + used.length,
            piece.subarray(used.length),
          ];
        }
      } catch (thrown) {
        cursor.exchange.close();
        held.cursor = undefined;
        throw thrown;
      }
    };
    return retrying(signal, attempt, () => at);
  }

  /** Gives nothing if the answer was the whole file, which is then at hand. */
  async #ask(
    start: number,
    end: number | undefined,
    signal: AbortSignal | undefined,
    onDownload?: OnDownload,
  ): Promise<Cursor | undefined> {
    const exchange = new Exchange(signal);
    try {
      const { status, headers } = await exchange.send(this.href, {
        headers: { Range: `bytes=${String(start)}-${end === undefined ? "" : String(end - 1)}` },
        // A cached copy may be another version, and Chromium lets only one request at a time use the cache's entry.
        cache: this.#size === undefined ? "no-cache" : "no-store",
      });
      const length =
        headers.has("content-length") && !headers.has("content-encoding")
          ? Number(headers.get("content-length"))
          : undefined;
      if (status === 206) {
        const [, first = start, total] = /^bytes (\d+)-\d+\/(\d+)?/i.exec(headers.get("content-range") ?? "") ?? [];
        if (Number(first) !== start) throw new Error("the server sent another range than was asked for");
        this.#compare(
          headers,
          total === undefined ? (this.#size ?? (headers.has("content-range") ? undefined : length)) : Number(total),
        );
        return { exchange, position: start, unread: new Uint8Array() };
      }
      const whole = status === 416 ? new Blob() : (this.#whole ?? (await this.#download(exchange, length, onDownload)));
      if (whole.size !== (this.#size ?? whole.size) && headers.get("content-type")?.startsWith("text/html")) {
        throw new Error("the server sent a web page in the file's place");
      }
      this.#compare(headers, whole.size);
      this.#whole = whole;
      exchange.close();
      return undefined;
    } catch (thrown) {
      exchange.close();
      throw thrown;
    }
  }

  /** Of the requests that are out when a server first ignores their ranges, one is read. */
  #download(exchange: Exchange, total: number | undefined, onDownload?: OnDownload): Promise<Blob> {
    if (this.#downloading) exchange.close();
    return (this.#downloading ??= download(exchange, total, onDownload).finally(() => (this.#downloading = undefined)));
  }

  #compare(headers: Headers, size: number | undefined): void {
    if (size === undefined) throw new Error("the server does not say how large the file is");
    const version = [headers.get("etag")?.replace(/^W\//, "") ?? null, headers.get("last-modified")];
    const first = (this.#version ??= version);
    // An ETag is the better witness: mirrors of one file may differ in their dates.
    const witness = version.findIndex((header, at) => header !== null && first[at] !== null);
    if ((this.#size ??= size) !== size || version[witness] !== first[witness]) throw new Error(CHANGED);
  }
}
