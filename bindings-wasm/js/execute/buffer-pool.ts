// Reuses the memory that lies outside the instance: the user's batches, and what is sent to workers.
import { BatchlineError } from "../errors.js";
import type { IsolatedWorkers } from "../runtime/isolated.js";
import { isSmall } from "../runtime/turns.js";

const MOST_BUFFERS = 128;
/** After so many fresh buffers with none given back, the user is taken to keep batches. */
const KEPT_AFTER = 16;
/** Smaller ones come from memory that the allocator has touched already. */
const LEAST_STOCKED_BYTES = 256 << 10;
/** More than is used up in two turns of the event loop, so that the worker has orders all the while. */
const STOCK_BYTES = 32 << 20;

export class BufferPool {
  /** The times that a batch needed a fresh `ArrayBuffer`. */
  allocations = 0;
  readonly #mostBytes: number;
  readonly #workers: IsolatedWorkers | undefined;
  /** Newest last. */
  #buffers: ArrayBuffer[] = [];
  #bytes = 0;
  #orderedBytes = 0;
  #takenInARow = 0;
  /** Whether the user gives batches back. */
  #isReused = false;
  #closed = false;

  /** The first touch of fresh pages costs more than loading does, so an isolated worker, if one may run, does that ahead. */
  constructor(mostBytes: number, workers: IsolatedWorkers | undefined) {
    this.#mostBytes = mostBytes;
    this.#workers = workers;
  }

  /** Exactly `bytes`, so that a field's `data.buffer` holds that field and nothing else. */
  take(bytes: number): ArrayBuffer {
    if (bytes >= LEAST_STOCKED_BYTES && isSmall(bytes) && ++this.#takenInARow > KEPT_AFTER) this.#order(bytes);
    const at = this.#buffers.findLastIndex((buffer) => buffer.byteLength === bytes);
    return at >= 0 ? this.#remove(at) : this.#allocate(bytes);
  }

  /** For a field whose size varies, and would hardly ever meet a buffer of just that size. It may be twice as large. */
  takeAtLeast(bytes: number): ArrayBuffer {
    if (!this.#isReused || bytes === 0) return this.#allocate(bytes);
    const at = this.#buffers.findLastIndex(({ byteLength }) => byteLength >= bytes && byteLength <= 2 * bytes);
    if (at >= 0) return this.#remove(at);
    // The new buffer has room to spare, and replaces one that was a little too small, which would otherwise lie idle.
    const outgrown = this.#buffers.findLastIndex(({ byteLength }) => byteLength < bytes && 2 * byteLength > bytes);
    if (outgrown >= 0) this.#remove(outgrown);
    return this.#allocate(8 * Math.ceil((1.25 * bytes) / 8));
  }

  #remove(at: number): ArrayBuffer {
    const [buffer] = this.#buffers.splice(at, 1) as [ArrayBuffer];
    this.#bytes -= buffer.byteLength;
    return buffer;
  }

  #allocate(bytes: number): ArrayBuffer {
    this.allocations += 1;
    try {
      return new ArrayBuffer(bytes);
    } catch (cause) {
      throw new BatchlineError("MEMORY", `out of memory while asking for ${String(bytes)} bytes`, { cause });
    }
  }

  /** Empties the user's arrays. */
  giveBack(buffers: ArrayBuffer[]): void {
    // One that the user has transferred elsewhere is empty already.
    const transfer = buffers.filter((buffer) => buffer.byteLength > 0);
    [this.#takenInARow, this.#isReused] = [0, true];
    this.keep(structuredClone(transfer, { transfer }));
  }

  empty(): void {
    [this.#buffers, this.#bytes] = [[], 0];
  }

  close(): void {
    this.empty();
    this.#closed = true;
  }

  #order(bytes: number): void {
    if (!this.#workers || this.#bytes + this.#orderedBytes > STOCK_BYTES || this.#mostBytes < 4 * STOCK_BYTES) return;
    const count = Math.ceil(STOCK_BYTES / 8 / bytes);
    this.#orderedBytes += count * bytes;
    // Without the stock, `take` allocates for itself and reports any failure.
    const stock = this.#workers.ask(0, { kind: "allocate", bytes, count }).catch(() => []);
    void stock.then((buffers) => {
      this.#orderedBytes -= count * bytes;
      this.allocations += buffers.length;
      this.keep(buffers);
    });
  }

  /** For buffers that the user has no array of. */
  keep(buffers: ArrayBuffer[]): void {
    if (this.#closed) return;
    for (const buffer of buffers) {
      this.#buffers.push(buffer);
      this.#bytes += buffer.byteLength;
    }
    while (this.#buffers.length > MOST_BUFFERS || this.#bytes > this.#mostBytes) this.#remove(0);
  }
}
