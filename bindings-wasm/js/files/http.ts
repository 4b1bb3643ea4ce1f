// One HTTP request, and then its body as it comes.
import { messageOf } from "../errors.js";
import { sleep, unlessAborted } from "../runtime/aborting.js";
import { builtin } from "../runtime/platform.js";
import { type Origin, originOf } from "./origins.js";
import { ConnectionFailure, Transient, refusalOf } from "./retries.js";

const STALL_MS = 30_000;
/** A browser queues requests unseen, so there one may wait this long while others to its origin make headway. */
const QUEUED_MS = builtin ? 0 : 4 * STALL_MS;
const MOST_PIECE_BYTES = 256 << 10;

/** The global `fetch`, or the user's stand-in for it. */
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** A browser collects the pieces that it makes so late that they pile up by hundreds of megabytes, so this lends it one buffer. */
function readerOf(body: ReadableStream<Uint8Array>, pieceBytes: number): () => Promise<Uint8Array | undefined> {
  try {
    const reader = builtin ? undefined : body.getReader({ mode: "byob" });
    let piece: Uint8Array<ArrayBuffer> | undefined;
    const room = (): Uint8Array<ArrayBuffer> => new Uint8Array(piece?.buffer ?? new ArrayBuffer(pieceBytes));
    if (reader)
      return async () => (piece = await reader.read(room()).then(({ done, value }) => (done ? undefined : value)));
  } catch {
    // Safari's bodies, and those that a user's `fetch` makes, take no buffer.
  }
  const reader = body.getReader();
  return async () => (await reader.read()).value;
}

/** It counts among its origin's requests until it is closed. */
export class Exchange {
  readonly #controller = new AbortController();
  readonly #signal: AbortSignal | undefined;
  readonly #origin: Origin;
  #response: Response | undefined;
  #read: (() => Promise<Uint8Array | undefined>) | undefined;
  #isClosed = false;

  private constructor(origin: Origin, signal: AbortSignal | undefined) {
    [this.#origin, this.#signal] = [origin, signal];
    signal?.addEventListener("abort", this.close);
  }

  /** Any status from 400 on is thrown, apart from 416. `isRedirected` says that a redirect has led to `url`. */
  static async send(
    fetcher: Fetch,
    url: URL,
    init: RequestInit,
    isRedirected: boolean,
    signal: AbortSignal | undefined,
  ): Promise<Exchange> {
    const origin = originOf(url);
    await origin.requests.enter();
    const exchange = new Exchange(origin, signal);
    try {
      while (origin.reopensMs > performance.now()) await sleep(origin.reopensMs - performance.now(), signal);
      signal?.throwIfAborted();
      const response = await exchange.#watch(async () =>
        fetcher(url.href, { ...init, signal: exchange.#controller.signal }),
      );
      exchange.#response = response;
      if (response.status < 400 || response.status === 416) return exchange;
      const refusal = refusalOf(response, isRedirected || response.redirected);
      if (refusal instanceof Transient && refusal.waitMs > 0) {
        const limiting = response.redirected ? originOf(new URL(response.url)) : origin;
        limiting.reopensMs = Math.max(limiting.reopensMs, performance.now() + refusal.waitMs);
      }
      throw refusal;
    } catch (thrown) {
      exchange.close();
      throw thrown;
    }
  }

  get response(): Response {
    return this.#response as Response;
  }

  /** A page sees few of another origin's headers, and cannot tell one that is hidden from one that is absent. */
  get mayHideHeaders(): boolean {
    return !builtin && this.response.type === "cors";
  }

  /** The next piece of the body, or `undefined` at its end. It may be overwritten by the piece after it. */
  async next(): Promise<Uint8Array | undefined> {
    const { body, headers } = this.response;
    const pieceBytes = Math.min(
      Math.max(Number(headers.get("content-length") ?? Infinity) || 0, 4096),
      MOST_PIECE_BYTES,
    );
    return body ? this.#watch((this.#read ??= readerOf(body, pieceBytes))) : undefined;
  }

  readonly close = (): void => {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#signal?.removeEventListener("abort", this.close);
    this.#controller.abort();
    this.#origin.requests.leave();
  };

  async #watch<T>(wait: () => Promise<T>): Promise<T> {
    const began = performance.now();
    const check = (): void => {
      const left = Math.min(this.#origin.lastHeadwayMs + STALL_MS, began + QUEUED_MS) - performance.now();
      if (left > 0) timer = setTimeout(check, left);
      else this.#controller.abort(new Error(`the server sent nothing for ${String(STALL_MS / 1000)} s`));
    };
    let timer = setTimeout(check, STALL_MS);
    try {
      // The user's `fetch` need not heed the signal.
      const result = await unlessAborted(wait(), this.#controller.signal);
      this.#origin.lastHeadwayMs = performance.now();
      return result;
    } catch (thrown) {
      const cause: unknown = this.#controller.signal.reason ?? thrown;
      const inner = cause instanceof Error && cause.cause ? `: ${messageOf(cause.cause)}` : "";
      throw new ConnectionFailure(`the connection failed (${messageOf(cause)}${inner})`, cause);
    } finally {
      clearTimeout(timer);
    }
  }
}
