// A file on a server, read by range requests. Where those cannot be trusted, it is downloaded once.
import { BatchlineError } from "../errors.js";
import { builtin } from "../runtime/platform.js";
import { readBlob } from "./blobs.js";
import type { Endpoint } from "./endpoint.js";
import type { Exchange } from "./http.js";
import { Limit } from "./limit.js";
import { MOST_REQUESTS } from "./origins.js";
import { type Ranges, spansOf } from "./ranges.js";
import { type OnDownload, download, isEmpty, isEncoded, isWhole, lengthOf, rangeOf } from "./responses.js";
import { ConnectionFailure, Transient, retrying } from "./retries.js";
import { CHANGED, type Sink, type Source } from "./source.js";

/** A scan passes over so many bytes rather than ask anew. */
const MOST_DISCARDED_BYTES = 1 << 20;
/** What a reader asks for first. For most formats it holds the whole header. */
const HEAD_BYTES = 4096;
/** A checksum and a size (RFC 1952). */
const GZIP_TRAILER_BYTES = 8;
/** A stream has a dozen shards open by default, and must hold each whole if its server gives no ranges. */
const MOST_WHOLE_SHARD_BYTES = 64 << 20;

/** A response that is partly read. */
interface Cursor {
  exchange: Exchange;
  /** Where in the file `unread` starts. */
  position: number;
  unread: Uint8Array;
}

type Signal = AbortSignal | undefined;

export class UrlSource implements Source {
  readonly gapBytes = 32 << 10;
  readonly name: string;
  readonly path: string;
  readonly endpoint: Endpoint;
  #size: number | undefined;
  /** The headers that tell versions of the file apart, as they first were. */
  #version: (string | null)[] | undefined;
  #whole: Blob | undefined;
  #isShard = false;
  #downloading: Promise<Blob> | undefined;
  /** Ranges wait here before they choose a redirect's target, which might otherwise expire while they wait. */
  #reads: Limit | undefined;
  #scan: { cursor?: Cursor; hasBegun?: boolean } = {};
  /** These three last only as long as the opening. */
  #opening: Promise<void> | undefined;
  #onDownload: OnDownload | undefined;
  #firstBytes: Promise<Uint8Array | undefined> | undefined;

  constructor(name: string, path: string, endpoint: Endpoint) {
    [this.name, this.path, this.endpoint] = [name, path, endpoint];
  }

  async size(signal: Signal, onDownload?: OnDownload): Promise<number> {
    this.#onDownload = onDownload;
    // The response for the whole file stays open, since a scan is likely to follow.
    if (this.#size === undefined) this.#opening ??= retrying(signal, () => this.#open(undefined, signal));
    await this.#opening;
    return this.#size as number;
  }

  async sizeAlone(signal: AbortSignal): Promise<number> {
    this.#isShard = true;
    if (this.#size === undefined) await retrying(signal, () => this.#open(HEAD_BYTES, signal));
    this.#firstBytes = undefined;
    return this.#size as number;
  }

  release(position = Infinity): boolean {
    const isThrough = position >= (this.#size ?? 0);
    if (isThrough) this.#whole = undefined;
    return isThrough;
  }

  async openAhead(signal: AbortSignal): Promise<void> {
    if (this.#size !== undefined) return;
    // No response may stay open until its turn: a browser has only six connections to a server.
    await (this.#opening ??= retrying(signal, () => this.#open(HEAD_BYTES, signal))).catch(() => undefined);
  }

  scanAhead(mostBytes: number, signal: AbortSignal): number | undefined {
    if (this.#size === undefined || this.#size > mostBytes) return undefined;
    if (this.#whole || this.#size <= HEAD_BYTES) return 0;
    this.#firstBytes = this.read([0, this.#size], signal).catch(() => undefined);
    return this.#size;
  }

  async read(ranges: Ranges, signal: Signal): Promise<Uint8Array> {
    if (this.#whole) return readBlob(this.#whole, ranges);
    if (ranges.length === 0) return readBlob(await retrying(signal, () => this.#fetchWhole("default", signal)), []);
    const [spans, total] = spansOf(ranges);
    const [result, reads] = [new Uint8Array(total), (this.#reads ??= new Limit(MOST_REQUESTS))];
    let failed = false;
    const fetchSpan = async (start: number, end: number, at: number): Promise<void> => {
      try {
        if (!failed) await this.#fillAndClose(result.subarray(at, at + end - start), start, {}, signal);
      } catch (thrown) {
        failed = true;
        throw thrown;
      }
    };
    await Promise.all(spans.map(({ start, end, at }) => reads.run(signal, () => fetchSpan(start, end, at))));
    return result;
  }

  readInto(target: Sink, start: number, signal: AbortSignal): Promise<void> {
    this.#isShard = true;
    return (this.#reads ??= new Limit(MOST_REQUESTS)).run(signal, () => this.#fillAndClose(target, start, {}, signal));
  }

  async scan(start: number, end: number, signal: Signal): Promise<Uint8Array> {
    this.#scan.hasBegun = true;
    const firstBytes = await this.#firstBytes;
    if (firstBytes && end <= firstBytes.length) return firstBytes.subarray(start, end);
    const ahead = start - (this.#scan.cursor?.position ?? start);
    if (ahead < 0 || ahead > MOST_DISCARDED_BYTES) this.endScan();
    const result = new Uint8Array(end - start);
    await this.#fill(result, start, this.#scan, signal);
    return result;
  }

  endScan(): void {
    this.#scan.cursor?.exchange.close();
    if (this.#scan.hasBegun) this.#firstBytes = undefined;
    this.#scan = {};
  }

  endOpening(): void {
    this.endScan();
    this.#opening = this.#onDownload = this.#firstBytes = undefined;
  }

  /** Learns the size from a request for the bytes up to `end`, or for all. */
  async #open(end: number | undefined, signal: Signal): Promise<void> {
    const exchange = await this.#sendFirst(end, signal);
    const { response } = exchange;
    const [range, cursor] = [rangeOf(response), { exchange, position: 0, unread: new Uint8Array() }];
    // A page may not see that a server which answers ranges with 200 has sent only the range.
    if (isWhole(response) && (end === undefined || lengthOf(response) !== end))
      return this.#keepWhole(exchange, signal);
    if (range?.start === 0 && range.size !== undefined && !isEncoded(response) && !exchange.mayHideHeaders) {
      this.#compare(exchange, range.size);
      if (end === undefined) this.#scan.cursor = cursor;
      else await this.#keepFirstBytes({ cursor }, signal);
      return;
    }
    exchange.close();
    if (isEmpty(response)) {
      [this.#size, this.#whole] = [0, new Blob()];
      return;
    }
    if (!isEncoded(response)) {
      // The length of a 206 is the file's only if the server does not cap its ranges, so each size is put to a test.
      const likely = range?.size ?? (end === undefined ? lengthOf(response) : undefined);
      if ((await this.#trySize(likely, signal)) || (await this.#trySize(await this.#plainLength(signal), signal))) {
        if (end !== undefined) await this.#keepFirstBytes({}, signal);
        return;
      }
    }
    await this.#keepWhole(undefined, signal);
  }

  /** Chromium fails a request for a range if the answer has a `Content-Encoding`. This then gives the whole file. */
  async #sendFirst(end: number | undefined, signal: Signal): Promise<Exchange> {
    const askForRange = (): Promise<Exchange | ConnectionFailure> =>
      this.#send(0, end, signal).catch((thrown: unknown) => {
        if (thrown instanceof ConnectionFailure && !builtin && !signal?.aborted) return thrown;
        throw thrown;
      });
    const first = await askForRange();
    if (!(first instanceof ConnectionFailure)) return first;
    const plain = await this.endpoint.send(undefined, "no-cache", signal);
    if (isEncoded(plain.response)) return plain;
    plain.close();
    // The failure may have been chance, and a large file must not be downloaded for that.
    const second = await askForRange();
    if (!(second instanceof ConnectionFailure)) return second;
    if (plain.mayHideHeaders) return this.endpoint.send(undefined, "no-cache", signal);
    throw second;
  }

  async #plainLength(signal: Signal): Promise<number | undefined> {
    // A URL that is signed for GET is refused for HEAD.
    const exchange = await this.endpoint.send(undefined, "no-store", signal);
    exchange.close();
    return isEncoded(exchange.response) ? undefined : lengthOf(exchange.response);
  }

  /**
   * Takes `size` for the file's if a request for its last byte and the one after gives just one byte. A longer file
   * gives two. A file with a `Content-Encoding` that the page cannot see gives none, or a failure to decode.
   */
  async #trySize(size: number | undefined, signal: Signal, triesLeft = 2): Promise<boolean> {
    if (!size || triesLeft === 0) return false;
    let exchange: Exchange | undefined;
    try {
      exchange = await this.#send(size - 1, size + 1, signal);
      if (exchange.response.status !== 206 || (await exchange.next())?.length !== 1 || (await exchange.next()))
        return false;
      this.#compare(exchange, size);
      return true;
    } catch (thrown) {
      signal?.throwIfAborted();
      if (!(thrown instanceof ConnectionFailure)) throw thrown;
    } finally {
      exchange?.close();
    }
    return this.#trySize(size, signal, triesLeft - 1);
  }

  async #keepFirstBytes(held: { cursor?: Cursor }, signal: Signal): Promise<void> {
    const bytes = new Uint8Array(Math.min(HEAD_BYTES, this.#size as number));
    await this.#fillAndClose(bytes, 0, held, signal);
    this.#firstBytes ??= Promise.resolve(bytes);
  }

  /** Downloads the file from `exchange`, or by a request of its own. Of several at once, one is read. */
  async #keepWhole(exchange: Exchange | undefined, signal: Signal): Promise<void> {
    if (this.#whole ?? this.#downloading) exchange?.close();
    this.#whole ??= await (this.#downloading ??= this.#fetchWhole("no-cache", signal, exchange, true).finally(
      () => (this.#downloading = undefined),
    ));
  }

  /** A file whose size was never asked for, such as an image, is whatever the server has at each read. */
  async #fetchWhole(
    cache: RequestCache,
    signal: Signal,
    sent?: Exchange,
    isOpened = this.#size !== undefined,
  ): Promise<Blob> {
    const exchange = sent ?? (await this.endpoint.send(undefined, cache, signal));
    try {
      const whole = await download(exchange, (loaded, total) => {
        if (this.#isShard && (total ?? loaded) > MOST_WHOLE_SHARD_BYTES) {
          throw new Error(
            `the server does not answer Range requests, so each open shard would be held whole, and this one has over ${String(MOST_WHOLE_SHARD_BYTES >> 20)} MiB: ` +
              "use a server that answers them and sets no Content-Encoding, or download the shards",
          );
        }
        this.#onDownload?.(loaded, total);
      });
      const isPage = exchange.response.headers.get("content-type")?.startsWith("text/html");
      if (isPage && whole.size !== (this.#size ?? whole.size))
        throw new Error("the server sent a web page in the file's place");
      if (isOpened) this.#compare(exchange, whole.size);
      exchange.close();
      if (isOpened) await this.#refuseCutGzip(exchange.response, whole.size, signal);
      return whole;
    } finally {
      exchange.close();
    }
  }

  /**
   * `fetch` decodes a gzip file that is cut short without a word. A whole one ends in a trailer that holds no content, so
   * this asks for all but those bytes, which must decode to the same `size`.
   */
  async #refuseCutGzip(response: Response, size: number, signal: Signal): Promise<void> {
    const end = (lengthOf(response) ?? 0) - GZIP_TRAILER_BYTES;
    // A browser does not decode such a range.
    if (!builtin || end <= 0 || !/gzip/i.test(response.headers.get("content-encoding") ?? "")) return;
    const exchange = await this.#send(0, end, signal);
    let decoded = 0;
    try {
      if (exchange.response.status !== 206) return;
      for (let span = await exchange.next(); span; span = await exchange.next()) decoded += span.length;
    } finally {
      exchange.close();
    }
    // A server that encodes as it sends, or that caps its ranges, has not answered the question.
    if (decoded === end || lengthOf(exchange.response) !== end || decoded >= size) return;
    throw new BatchlineError(
      "FORMAT",
      `the file is cut short: its compressed data breaks off after ${String(size)} bytes`,
    );
  }

  async #fillAndClose(target: Sink, start: number, held: { cursor?: Cursor }, signal: Signal): Promise<void> {
    try {
      await this.#fill(target, start, held, signal);
      // Reading to its end leaves the connection fit for the next request.
      await held.cursor?.exchange.next().catch(() => undefined);
    } finally {
      held.cursor?.exchange.close();
    }
  }

  /** After a dropped connection it goes on from the byte that it had reached. */
  #fill(target: Sink, start: number, held: { cursor?: Cursor }, signal: Signal): Promise<void> {
    const end = start + target.length;
    let at = start;
    const attempt = async (): Promise<void> => {
      if (!this.#whole) held.cursor ??= await this.#ask(at, held === this.#scan ? undefined : end, signal);
      const { cursor } = held;
      if (!cursor) {
        target.set(await readBlob(this.#whole as Blob, [start, end]), 0);
        return;
      }
      try {
        while (at < end) {
          const span = cursor.unread.length > 0 ? cursor.unread : await cursor.exchange.next();
          if (!span) throw new Transient("the response broke off");
          const used = span.subarray(0, end - cursor.position);
          const wanted = used.subarray(at - cursor.position);
          target.set(wanted, at - start);
          [at, cursor.position, cursor.unread] = [
            at + wanted.length,
            cursor.position + used.length,
            span.subarray(used.length),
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

  /** Asks for a range of a file whose size is known. It gives nothing if the whole file is at hand instead. */
  async #ask(start: number, end: number | undefined, signal: Signal): Promise<Cursor | undefined> {
    const exchange = await this.#send(start, end, signal);
    const [{ response }, range] = [exchange, rangeOf(exchange.response)];
    if (isWhole(response) || isEncoded(response) || response.status === 416) {
      if (!isWhole(response)) exchange.close();
      await this.#keepWhole(isWhole(response) ? exchange : undefined, signal);
      return undefined;
    }
    if (range && range.start !== start) {
      exchange.close();
      throw new Error("the server sent another range than was asked for");
    }
    this.#compare(exchange, range?.size ?? (this.#size as number));
    return { exchange, position: start, unread: new Uint8Array() };
  }

  #send(start: number, end: number | undefined, signal: Signal): Promise<Exchange> {
    const range = `bytes=${String(start)}-${end === undefined ? "" : String(end - 1)}`;
    // A cached copy may be another version, and Chromium lets only one request at a time use the cache's entry.
    return this.endpoint.send(
      range,
      this.#size === undefined && start === 0 && end === undefined ? "no-cache" : "no-store",
      signal,
    );
  }

  /** Records the file's size and version, or closes the exchange and fails if they differ from those on record. */
  #compare(exchange: Exchange, size: number): void {
    const { headers } = exchange.response;
    const version = [headers.get("etag")?.replace(/^W\//, "") ?? null, headers.get("last-modified")];
    const first = (this.#version ??= version);
    // An ETag is the better witness: mirrors of one file may differ in their dates. A server that encodes an answer
    // on the way often gives it an ETag of its own.
    const witness = version.findIndex((header, at) => header !== null && first[at] !== null);
    const isSameVersion =
      version[witness] === first[witness] ||
      isEncoded(exchange.response) ||
      (exchange.mayHideHeaders && isWhole(exchange.response));
    if ((this.#size ??= size) === size && isSameVersion) return;
    exchange.close();
    throw new Error(CHANGED);
  }
}
