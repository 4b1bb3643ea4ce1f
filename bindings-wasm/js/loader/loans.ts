// Batches that the user borrows: their arrays are views of the instance's shared memory.
import type { Tensor } from "../tensor.js";

/** The abandoned loans that are left as they are, beyond the latest one. */
const MOST_ABANDONED = { bytes: 128 << 20, count: 1024 };

/** Keeps a loan for as long as the user has any of its arrays. After that, the garbage collector frees its memory. */
const keepers = new WeakMap<object, Loan>();
/** Oldest first, each with its bytes. */
const abandoned = new Map<WeakRef<Loan>, number>();
let abandonedBytes = 0;

function forget(entry: WeakRef<Loan>): void {
  abandonedBytes -= abandoned.get(entry) ?? 0;
  abandoned.delete(entry);
}

export class Loan {
  /** The tensors that lie in the instance's memory. */
  #tensors: Tensor[];
  #takeBack: (() => void) | undefined;
  #entry: WeakRef<Loan> | undefined;

  constructor(takeBack: () => void, tensors: Tensor[] = []) {
    [this.#takeBack, this.#tensors] = [takeBack, tensors];
    for (const { data } of tensors) keepers.set(data, this);
  }

  /** The next batch has been asked for. */
  end(): void {
    this.#takeBack?.();
    [this.#takeBack, this.#tensors] = [undefined, []];
    if (this.#entry) forget(this.#entry);
  }

  /**
   * The next batch may never be asked for, so the user may go on reading this one. The garbage collector cannot see
   * the instance's memory, and would let that run out before it came. So once too many such loans pile up, the oldest
   * is ended, and its batch is given copies in ordinary memory.
   */
  abandon(): void {
    if (this.#entry || this.#tensors.length === 0) return;
    for (const oldest of abandoned.keys()) {
      if (abandonedBytes <= MOST_ABANDONED.bytes && abandoned.size <= MOST_ABANDONED.count) break;
      forget(oldest);
      const loan = oldest.deref();
      for (const tensor of loan ? loan.#tensors : []) tensor.data = tensor.data.slice();
      loan?.end();
    }
    const bytes = this.#tensors.reduce((sum, { data }) => sum + data.byteLength, 0);
    abandoned.set((this.#entry = new WeakRef(this)), bytes);
    abandonedBytes += bytes;
  }
}
