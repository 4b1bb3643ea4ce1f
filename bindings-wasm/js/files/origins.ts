// What the requests to one server share. Each origin has its own, so that one that stalls holds up no other.
import { Limit } from "./limit.js";

/** The most requests that are out to one origin at once. */
export const MOST_REQUESTS = 16;

export interface Origin {
  readonly requests: Limit;
  /** No request is sent before this time, which the server has stated. */
  reopensMs: number;
  /** When any of its requests last got an answer or more bytes. */
  lastHeadwayMs: number;
}

const origins = new Map<string, Origin>();

export function originOf({ origin: name }: URL): Origin {
  const known = origins.get(name);
  if (known) return known;
  for (const [other, { requests, reopensMs }] of origins) {
    if (requests.isIdle && reopensMs < performance.now()) origins.delete(other);
  }
  const origin = { requests: new Limit(MOST_REQUESTS), reopensMs: 0, lastHeadwayMs: 0 };
  origins.set(name, origin);
  return origin;
}
