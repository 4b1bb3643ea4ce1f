/** Lets at most so many tasks run at once, in the order of their coming. */
export class Limit {
  readonly #most: number;
  #running = 0;
  readonly #waiting = new Set<() => void>();

  constructor(most: number) {
    this.#most = most;
  }

  get isIdle(): boolean {
    return this.#running === 0;
  }

  /** Waits for a turn, which lasts until `leave`. */
  async enter(): Promise<void> {
    if (this.#running < this.#most) this.#running += 1;
    else await new Promise<void>((resolve) => this.#waiting.add(resolve));
  }

  leave(): void {
    const [next] = this.#waiting;
    if (next && this.#waiting.delete(next)) next();
    else this.#running -= 1;
  }

  async run<T>(signal: AbortSignal | undefined, task: () => Promise<T>): Promise<T> {
    await this.enter();
    try {
      signal?.throwIfAborted();
      return await task();
    } finally {
      this.leave();
    }
  }
}
