// When to try a request again, and after how long.
import { sleep } from "../runtime/aborting.js";

const DELAYS_MS = [100, 400, 1600];
/** A server that says how long to wait is believed so many times in a row, beside the usual tries. */
const MOST_STATED_WAITS = 5;
/** Rate limits count in windows of some minutes. A longer wait would look like a hang, and is an error. */
const LONGEST_WAIT_MS = 15 * 60_000;
/** 520 to 524 are Cloudflare's, for a server behind it that fails. */
const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524];
/** How stores refuse a signed URL that has expired. */
const EXPIRED_STATUSES = [400, 401, 403, 410];

/** A failure that may pass. */
export class Transient extends Error {
  /** The wait that the server has stated. */
  readonly waitMs: number;

  constructor(message: string, cause?: unknown, waitMs = 0) {
    super(message, cause === undefined ? {} : { cause });
    this.waitMs = waitMs;
  }
}

/** The target of a redirect was refused. The file's own URL may lead to a fresh one. */
export class Expired extends Transient {}

/** The server could not be reached, fell silent, or sent a body that could not be read. */
export class ConnectionFailure extends Transient {}

/**
 * The wait in `Retry-After` (RFC 9110), or else in `RateLimit`. That lists quotas as `"name";r=0;t=60`, with what
 * remains of each and the seconds until it is renewed. Earlier drafts wrote `remaining=0, reset=60`, or `RateLimit-Reset`.
 */
function statedWaitMs({ headers, status }: Response): number {
  const after = headers.get("retry-after");
  if (after !== null) {
    const now = Date.parse(headers.get("date") ?? "") || Date.now();
    return Math.max(0, (/^[\d.]+$/.test(after) ? 1000 * Number(after) : Date.parse(after) - now) || 0);
  }
  const limits = headers.get("ratelimit") ?? "";
  const spent = limits.split(",").filter((quota) => /;\s*r=0\b/.test(quota));
  // Other answers carry these headers too, whether or not any quota is spent.
  if (spent.length === 0 && status !== 429) return 0;
  const quotas = spent.length > 0 ? spent.join() : limits;
  const stated = Array.from(quotas.matchAll(/\b(?:t|reset)=(\d+)/g), (match) => Number(match[1]));
  const seconds = spent.length > 0 ? Math.max(0, ...stated) : (stated[0] ?? Number(headers.get("ratelimit-reset")));
  // Some servers give the time of day there, in seconds since 1970.
  return Math.max(0, seconds > 1e9 ? 1000 * seconds - Date.now() : 1000 * seconds || 0);
}

/** The error for a response whose status is a failure. */
export function refusalOf(response: Response, isRedirected: boolean): Error {
  const answer = `the server answered ${String(response.status)}`;
  if (isRedirected && EXPIRED_STATUSES.includes(response.status)) return new Expired(`${answer} after a redirect`);
  if (!TRANSIENT_STATUSES.includes(response.status)) return new Error(answer);
  const waitMs = statedWaitMs(response);
  if (waitMs <= LONGEST_WAIT_MS) return new Transient(answer, undefined, waitMs);
  return new Error(`${answer}, and asks for a wait of ${String(Math.ceil(waitMs / 60_000))} minutes`);
}

/** Calls `attempt` until it succeeds. Failures count only while `headway` gives the same number. */
export async function retrying<T>(
  signal: AbortSignal | undefined,
  attempt: () => Promise<T>,
  headway = (): number => 0,
): Promise<T> {
  let [failures, statedWaits] = [0, 0];
  for (;;) {
    const before = headway();
    try {
      signal?.throwIfAborted();
      return await attempt();
    } catch (thrown) {
      signal?.throwIfAborted();
      if (!(thrown instanceof Transient)) throw thrown;
      let delayMs: number | undefined = 0;
      if (headway() > before) [failures, statedWaits] = [0, 0];
      else if (thrown.waitMs > 0 && statedWaits < MOST_STATED_WAITS) statedWaits += 1;
      else delayMs = DELAYS_MS[failures++];
      if (delayMs === undefined) {
        throw new Error(`${thrown.message}, in ${String(failures + statedWaits)} tries`, { cause: thrown });
      }
      await sleep(Math.max(delayMs, thrown.waitMs), signal);
    }
  }
}
