// The iterators of a loader, of which only the newest may go on.
import { BatchlineError } from "../errors.js";
import type { Session } from "../execute/session.js";

export class Iterations<T> {
  readonly #session: Session;
  readonly #next: () => Promise<IteratorResult<T, undefined>>;
  #current: object | undefined;
  /** The latest call that has not settled. Calls of `next` are answered in their order. */
  #latest: Promise<unknown> | undefined;

  constructor(session: Session, next: () => Promise<IteratorResult<T, undefined>>) {
    this.#session = session;
    this.#next = next;
  }

  /** An iteration begins at its first `next`. `onExit` is called if it is left before its end. */
  open(onExit?: () => unknown): AsyncIterableIterator<T, undefined> {
    let state: "new" | "running" | "done" = "new";
    const advance = async (): Promise<IteratorResult<T, undefined>> => {
      if (state === "done") return { done: true, value: undefined };
      this.#session.throwIfClosed();
      if (state === "new") {
        this.#session.seek((native) => native.begin());
        [this.#current, state] = [iterator, "running"];
      }
      // Ending it quietly would cut an outer loop short with no sign.
      if (this.#current !== iterator)
        throw new BatchlineError("STATE", "a newer iteration of this loader has ended this one");
      const result = await this.#next();
      if (result.done) state = "done";
      return result;
    };
    const iterator: AsyncIterableIterator<T, undefined> = {
      next: () => this.#inTurn(advance),
      return: async () => {
        const early = state === "running" && this.#current === iterator;
        state = "done";
        if (early) await onExit?.();
        return { done: true, value: undefined };
      },
      [Symbol.asyncIterator]: () => iterator,
    };
    return iterator;
  }

  #inTurn<R>(call: () => Promise<R>): Promise<R> {
    const result = this.#latest ? this.#latest.then(call, call) : call();
    const settled = (): void => {
      if (this.#latest === result) this.#latest = undefined;
    };
    this.#latest = result;
    result.then(settled, settled);
    return result;
  }
}
