// Opens a reader's files in parallel. The reader goes through them in turn, and would wait out a round trip for each.
import type { List } from "./lists.js";
import type { Source } from "./source.js";

/** Fewer than an origin allows, so that the file which the reader is at never waits behind the others. */
const MOST_FILES = 12;
/** The most bytes of whole files that are fetched before their turn. */
const MOST_BYTES = 32 << 20;

export class Lookahead {
  readonly #sources: List<Source>;
  readonly #signal: AbortSignal;
  /** The first file that has not been opened ahead. */
  #unopened = 0;
  /** The bytes of each file that is being fetched whole, by its number. */
  readonly #fetched = new Map<number, number>();
  #lastFetched = 0;

  constructor(sources: List<Source>, signal: AbortSignal) {
    [this.#sources, this.#signal] = [sources, signal];
  }

  /** The reader wants a size, and so will want those of all the files. */
  openAll(): void {
    if (this.#unopened > 0 || this.#sources.length < 2) return;
    for (let lane = 0; lane < MOST_FILES; lane++) void this.#openInTurn();
  }

  /** The reader has read `file` to its end, and so is likely to read the next ones whole too. */
  fetchAfter(file: number): void {
    for (const earlier of this.#fetched.keys()) if (earlier <= file) this.#fetched.delete(earlier);
    for (let next = Math.max(file, this.#lastFetched) + 1; next <= file + MOST_FILES; next++) {
      const room = [...this.#fetched.values()].reduce((left, bytes) => left - bytes, MOST_BYTES);
      const bytes = this.#sources.at(next)?.scanAhead?.(room, this.#signal);
      if (bytes === undefined) return;
      this.#fetched.set((this.#lastFetched = next), bytes);
    }
  }

  async #openInTurn(): Promise<void> {
    while (this.#unopened < this.#sources.length && !this.#signal.aborted) {
      const opening = this.#sources.at(this.#unopened++)?.openAhead?.(this.#signal);
      if (opening) await opening;
    }
  }
}
