// Suspends loaders that stand between iterations, since any of them may have been dropped without being closed.
//
// Only the garbage collector could tell for sure, and it comes too late: it sees neither the instance's memory nor the
// workers. Suspending changes no batch. It costs a loader that is used again only its head start.

/** The wait before a loader is suspended, until it has been seen to come back after longer. */
const FIRST_PATIENCE_MS = 3000;
const MOST_PATIENCE_MS = 300_000;
/** A loader with a timeout is spared until so many others have come to rest after it. */
const SPARED_WITH_TIMEOUT = 8;

/** The loaders that rest and are not suspended, in the order in which they came to rest. */
const resting = new Set<WeakRef<Rest>>();

export class Rest {
  readonly #suspend: () => void;
  readonly #self = new WeakRef(this);
  #patienceMs: number;
  #sinceMs: number | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** Starting again takes time, which a loader with a timeout must not be made to spend only because it has paused. */
  constructor(suspend: () => void, hasTimeout: boolean) {
    this.#suspend = suspend;
    this.#patienceMs = hasTimeout ? Infinity : FIRST_PATIENCE_MS;
  }

  /** For a new loader. The one that came to rest last is spared: it is often the one for training. */
  static makeRoom(): void {
    for (const [newer, entry] of [...resting].reverse().entries()) {
      const rest = entry.deref();
      if (newer >= (rest && rest.#patienceMs === Infinity ? SPARED_WITH_TIMEOUT : 1)) Rest.#expire(entry);
    }
  }

  static readonly #expire = (entry: WeakRef<Rest>): void => {
    resting.delete(entry);
    const rest = entry.deref();
    if (!rest) return;
    clearTimeout(rest.#timer);
    rest.#suspend();
  };

  /** The loader has been made, or an iteration has ended or was left. */
  begin(): void {
    this.end();
    this.#sinceMs = performance.now();
    resting.add(this.#self);
    if (this.#patienceMs === Infinity) return;
    this.#timer = setTimeout(Rest.#expire, this.#patienceMs, this.#self);
    (this.#timer as { unref?: () => unknown }).unref?.();
  }

  /** A batch is asked for, or the loader is closed. */
  end(): void {
    if (this.#sinceMs === undefined) return;
    const restedMs = performance.now() - this.#sinceMs;
    this.#patienceMs = Math.max(this.#patienceMs, Math.min(4 * restedMs, MOST_PATIENCE_MS));
    this.#sinceMs = undefined;
    clearTimeout(this.#timer);
    resting.delete(this.#self);
  }
}
