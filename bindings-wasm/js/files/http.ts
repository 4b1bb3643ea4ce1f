// One HTTP request, and when to try it again.
import { messageOf } from "../errors.js";
import { builtin } from "../runtime/platform.js";

const RETRY_DELAYS_MS = [100, 400, 1600];
const LONGEST_RETRY_AFTER_MS = 20_000;
const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504];
const STALL_MS = 30_000;

/** A browser queues requests unseen, so there one may wait this long while others make headway. */
const QUEUED_MS = builtin ? 0 : 4 * STALL_MS;

let lastHeadway = 0;

/** A failure that may pass. */
export class Transient extends Error {
  readonly retryAfterMs: number;

  constructor(message: string, cause?: unknown, retryAfterMs = 0) {
    super(message, cause === undefined ? {} : { cause });
    this.retryAfterMs = retryAfterMs;
  }
}

/** Calls `attempt` until it succeeds. Failures count only while `headway` gives the same number. */
export async function retrying<T>(
  signal: AbortSignal | undefined,
  attempt: () => Promise<T>,
  headway = (): number => 0,
): Promise<T> {
  for (let failures = 0; ; failures++) {
    const before = headway();
    try {
      signal?.throwIfAborted();
      return await attempt();
    } catch (thrown) {
      signal?.throwIfAborted();
      if (!(thrown instanceof Transient)) throw thrown;
      if (headway() > before) failures = -1;
      const delay = failures < 0 ? 0 : RETRY_DELAYS_MS[failures];
      if (delay === undefined)
        throw new Error(`${thrown.message}, in ${String(failures + 1)} tries`, { cause: thrown });
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          signal?.removeEventListener("abort", wake);
          resolve();
        };
        const timer = setTimeout(wake, Math.max(delay, Math.min(thrown.retryAfterMs, LONGEST_RETRY_AFTER_MS)));
        signal?.addEventListener("abort", wake);
      });
    }
  }
}

/** A request, and then its body as it comes. */
export class Exchange {
  readonly #controller = new AbortController();
  readonly #signal: AbortSignal | undefined;
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;

  constructor(signal: AbortSignal | undefined) {
    this.#signal = signal;
    signal?.addEventListener("abort", this.close);
  }

  /** Any status but success and 416 is thrown. */
  async send(href: string, init: RequestInit): Promise<Response> {
    if (!URL.canParse(href)) throw new Error("it is no valid URL");
    const [url, asked] = [new URL(href), new Headers(init.headers)];
    // fetch refuses a URL with a password, in an error that shows it.
    if (url.username || url.password) {
      const bytes = `${url.username}:${url.password}`.replace(/%([\da-f]{2})/gi, (_, hex: string) =>
        String.fromCharCode(parseInt(hex, 16)),
      );
      asked.set("Authorization", `Basic ${btoa(bytes)}`);
      url.username = url.password = "";
    }
    const response = await this.#watch(fetch(url, { ...init, headers: asked, signal: this.#controller.signal }));
    const { ok, status, headers, body } = response;
    this.#reader = body?.getReader();
    if (ok || status === 416) return response;
    const answer = `the server answered ${String(status)}`;
    if (!TRANSIENT_STATUSES.includes(status)) throw new Error(answer);
    const after = headers.get("retry-after") ?? "0";
    throw new Transient(
      answer,
      undefined,
      (/^\d+$/.test(after) ? 1000 * Number(after) : Date.parse(after) - Date.now()) || 0,
    );
  }

  /** The next piece of the body, or `undefined` at its end. */
  async next(): Promise<Uint8Array | undefined> {
    return this.#reader && (await this.#watch(this.#reader.read())).value;
  }

  readonly close = (): void => {
    this.#signal?.removeEventListener("abort", this.close);
    this.#controller.abort();
  };

  async #watch<T>(wait: Promise<T>): Promise<T> {
    const began = performance.now();
    const check = (): void => {
      const left = Math.min(lastHeadway + STALL_MS, began + QUEUED_MS) - performance.now();
      if (left > 0) timer = setTimeout(check, left);
      else this.#controller.abort(new Error(`the server sent nothing for ${String(STALL_MS / 1000)} s`));
    };
    let timer = setTimeout(check, STALL_MS);
    try {
      const result = await wait;
      lastHeadway = performance.now();
      return result;
    } catch (thrown) {
      const cause: unknown = this.#controller.signal.reason ?? thrown;
      const inner = cause instanceof Error && cause.cause ? `: ${messageOf(cause.cause)}` : "";
      throw new Transient(`the connection failed (${messageOf(cause)}${inner})`, cause);
    } finally {
      clearTimeout(timer);
    }
  }
}
