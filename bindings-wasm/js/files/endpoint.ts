// Where the requests for one file go, and with which credentials: to its own URL, or to where that redirects.
import * as check from "../checks.js";
import { BatchlineError } from "../errors.js";
import { builtin } from "../runtime/platform.js";
import { Exchange, type Fetch } from "./http.js";
import { ConnectionFailure, Expired, Transient } from "./retries.js";

const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
/** The answers that say something about the file. Others, such as 202, may have a body that is not the file. */
const CONTENT_STATUSES = [200, 203, 206, 416];
/** As in the Fetch standard. */
const MOST_REDIRECTS = 20;
/** After so many targets in a row that failed at their first reuse, they are taken to serve only once. */
const MOST_FUTILE_TARGETS = 3;

export interface NetworkOptions {
  /** Sent with each request to a file's own origin. They appear in no error and no checkpoint. */
  headers?: Readonly<Record<string, string>> | Iterable<readonly [string, string]>;
  /** Stands in for the global `fetch`, for cookies or for signing. Pass `init` on. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

/** The platform's own error would show the value, which may be a secret. */
const headers: check.Check<[string, string][]> = (value, name) => {
  const pairs = check.isRecord(value) ? Object.entries(value) : check.isIterable(value) ? [...value] : undefined;
  if (!pairs) throw new BatchlineError("INVALID_OPTION", `${name} takes an object with a string for each header`);
  return pairs.map((pair, at) => {
    const [key, text] = Array.isArray(pair) ? (pair as unknown[]) : [];
    try {
      if (typeof key === "string" && typeof text === "string")
        return [...new Headers([[key, text]])][0] as [string, string];
    } catch {
      // It is refused below.
    }
    const which = typeof key === "string" && /^[\w-]+$/.test(key) ? `the header "${key}"` : `header ${String(at)}`;
    throw new BatchlineError(
      "INVALID_OPTION",
      `${name}: ${which} needs a valid name, and a string on one line as its value`,
    );
  });
};

/** @internal */
export const NETWORK_OPTIONS = { headers, fetch: check.callable as check.Check<Fetch> };

type Locate = (signal: AbortSignal | undefined) => Promise<string>;

/** A URL, and whether the user's headers go to it. */
interface Stop {
  url: URL;
  isTrusted: boolean;
}

/** @internal */
export class Endpoint {
  /** It is a function until that has found the URL. */
  #href: string | Locate;
  readonly #headers: [string, string][] | undefined;
  readonly #fetch: Fetch | undefined;
  /** Where the URL led the last time. It is used until it fails, which spares the first server and its rate limit. */
  #target: Stop | undefined;
  #futileTargets = 0;
  /** Set while one request finds a new target for all the others. */
  #finding: Promise<unknown> | undefined;

  constructor(href: string | Locate, { headers, fetch }: NetworkOptions) {
    this.#href = href;
    this.#headers = headers as [string, string][] | undefined;
    this.#fetch = fetch;
  }

  /** The file's own URL, once that is known. */
  get href(): string | undefined {
    return typeof this.#href === "string" ? this.#href : undefined;
  }

  /** `range` is the value of that header, if the request has one. */
  async send(range: string | undefined, cache: RequestCache, signal: AbortSignal | undefined): Promise<Exchange> {
    if (typeof this.#href !== "string") this.#href = await this.#href(signal);
    let hasExpired = false;
    for (;;) {
      while (this.#finding) await this.#finding;
      const target = this.#target;
      if (!target) break;
      const exchange = await this.#reuse(target, range, cache, signal);
      if (exchange) return exchange;
      hasExpired = true;
      if (this.#target === target) [this.#target, this.#futileTargets] = [undefined, this.#futileTargets + 1];
    }
    const sending = this.#follow(undefined, range, cache, signal);
    if (hasExpired) this.#finding = sending.catch(() => undefined).finally(() => (this.#finding = undefined));
    return sending;
  }

  /** Gives nothing if the target no longer serves the file. */
  async #reuse(
    target: Stop,
    range: string | undefined,
    cache: RequestCache,
    signal: AbortSignal | undefined,
  ): Promise<Exchange | undefined> {
    try {
      const exchange = await this.#follow(target, range, cache, signal);
      if (!exchange.response.headers.get("content-type")?.startsWith("text/html")) {
        this.#futileTargets = 0;
        return exchange;
      }
      exchange.close();
    } catch (thrown) {
      signal?.throwIfAborted();
      // To a page, a refusal that has no CORS headers looks like a failed connection.
      const isOnlyBusy =
        thrown instanceof Transient && !(thrown instanceof Expired || thrown instanceof ConnectionFailure);
      if (isOnlyBusy) throw thrown;
    }
    return undefined;
  }

  /** Sends a request to `from`, or to the file's own URL, and follows its redirects. */
  async #follow(
    from: Stop | undefined,
    range: string | undefined,
    cache: RequestCache,
    signal: AbortSignal | undefined,
  ): Promise<Exchange> {
    const { url: own, credentials } = this.#parse();
    // The platform would take all headers but Authorization along to another origin. A page cannot follow redirects
    // itself. The user's `fetch` may add secrets of its own, so it is never given a URL of another origin.
    const isManual = !!builtin && (!this.#fetch || !!this.#headers);
    const hasExposedHeader = !builtin && credentials.some(([name]) => name !== "authorization");
    let stop = from ?? { url: own, isTrusted: true };
    for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
      const headers = new Headers(stop.isTrusted ? credentials : []);
      if (range === undefined) headers.delete("Range");
      else headers.set("Range", range);
      const redirect = isManual || hasExposedHeader ? "manual" : "follow";
      const init = { headers: Object.fromEntries(headers), cache, redirect } as const;
      const exchange = await Exchange.send(
        (stop.isTrusted && this.#fetch) || fetch,
        stop.url,
        init,
        stop.url !== own,
        signal,
      );
      const { status, headers: answered, redirected, url } = exchange.response;
      const leadTo = (next: URL): Stop => ({ url: next, isTrusted: stop.isTrusted && next.origin === own.origin });
      if (CONTENT_STATUSES.includes(status)) {
        const end = redirected ? leadTo(new URL(url)) : stop;
        const mayReuse = (isManual || !this.#fetch || end.isTrusted) && this.#futileTargets < MOST_FUTILE_TARGETS;
        if (!from && end.url !== own && mayReuse) this.#target = end;
        return exchange;
      }
      exchange.close();
      if (exchange.response.type === "opaqueredirect") {
        throw new Error(
          "the server redirects, and a browser would take the option headers along to any other origin. Give the " +
            "URL that it leads to, or if the headers are no secret, add them in the option fetch",
        );
      }
      const location = REDIRECT_STATUSES.includes(status) ? answered.get("location") : null;
      if (location === null) throw new Error(`the server answered ${String(status)}`);
      const next = URL.canParse(location, stop.url.href) ? new URL(location, stop.url) : undefined;
      if (!next || !/^https?:$/.test(next.protocol) || next.username || next.password) {
        throw new Error("the server redirected to something other than a plain HTTP URL");
      }
      stop = leadTo(next);
    }
    throw new Error(`the server redirected more than ${String(MOST_REDIRECTS)} times`);
  }

  /** The URL without any user and password, and the headers for its origin. */
  #parse(): { url: URL; credentials: [string, string][] } {
    const { href = "" } = this;
    if (!URL.canParse(href)) throw new Error("it is no valid URL");
    const [url, credentials] = [new URL(href), [...(this.#headers ?? [])]];
    // fetch refuses a URL with a password, in an error that shows it.
    if ((url.username || url.password) && !credentials.some(([name]) => name === "authorization")) {
      const bytes = `${url.username}:${url.password}`.replace(/%([\da-f]{2})/gi, (_, hex: string) =>
        String.fromCharCode(parseInt(hex, 16)),
      );
      credentials.push(["authorization", `Basic ${btoa(bytes)}`]);
    }
    url.username = url.password = "";
    return { url, credentials };
  }
}
