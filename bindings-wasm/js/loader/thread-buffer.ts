import * as check from "../checks.js";
import type { StatefulSource } from "../contracts.js";
import { toDataset } from "../data/sources.js";
import { BatchlineError } from "../errors.js";
import { Session } from "../execute/session.js";
import type { NativeBatch } from "../generated/native.js";
import { loadEngine } from "../runtime/instances.js";
import { Iterations } from "./iteration.js";
import { DataLoader } from "./loader.js";

export interface ThreadBufferOptions {
  /** Finished items that may wait, beside the one being made. The default is 1. */
  bufferSize?: number;
  /** The longest wait for one item, in milliseconds. Expiry is an error that loses nothing. */
  timeout?: number;
}

/** An iterable as a stream of one item at a time. Each is boxed, so that it is carried whatever it is. */
class Items<T> implements StatefulSource<() => T> {
  readonly #iterable: Iterable<T> | AsyncIterable<T>;
  #iterator: Iterator<T> | AsyncIterator<T> | undefined;

  constructor(iterable: Iterable<T> | AsyncIterable<T>) {
    this.#iterable = iterable;
  }

  reset(): void {
    const iterable = this.#iterable;
    this.#iterator =
      Symbol.asyncIterator in Object(iterable)
        ? (iterable as AsyncIterable<T>)[Symbol.asyncIterator]()
        : (iterable as Iterable<T>)[Symbol.iterator]();
  }

  async getBatch(): Promise<(() => T)[] | null> {
    const iterator = this.#iterator;
    const result = await iterator?.next();
    if (result?.done && this.#iterator === iterator) this.#iterator = undefined;
    if (!result || result.done) return null;
    const item = await result.value;
    return [() => item];
  }

  /** Lets the source clean up. A generator does so only once its pending item is made, and that is not waited for. */
  stop(): void {
    const iterator = this.#iterator;
    this.#iterator = undefined;
    Promise.resolve(iterator?.return?.()).catch(() => undefined);
  }
}

/**
 * Runs any iterable ahead of its consumer. Each `for await` over it iterates the source afresh, but
 * one that follows an error or a timeout goes on with what is left.
 *
 * The source runs on the event loop, so it gains where the source or the consumer awaits something.
 */
export class ThreadBuffer<T> implements AsyncIterable<T> {
  readonly #items: Items<T>;
  readonly #options: ThreadBufferOptions;
  #opened: Promise<[Session, Iterations<T>]> | undefined;
  #closed = false;

  constructor(source: Iterable<T> | AsyncIterable<T>, options?: ThreadBufferOptions) {
    if (!(Symbol.asyncIterator in Object(source) || Symbol.iterator in Object(source))) {
      check.refuse("the thread buffer's source", source, "an iterable or an async iterable");
    }
    if (source instanceof DataLoader && source.options.borrow) {
      throw new BatchlineError(
        "INVALID_OPTION",
        "a thread buffer would hold batches that are only borrowed: give the loader a bufferSize instead",
      );
    }
    this.#items = new Items(source);
    this.#options = check.options("ThreadBuffer", options, { bufferSize: check.whole, timeout: check.milliseconds });
    // The core would say so only at the first item.
    if (this.#options.bufferSize === 0) check.refuse("bufferSize", 0, "at least 1 item");
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<T, undefined> {
    let inner: Promise<AsyncIterableIterator<T, undefined>> | undefined;
    const open = async (): Promise<AsyncIterableIterator<T, undefined>> => {
      if (this.#closed) throw new BatchlineError("CLOSED", "the thread buffer is closed");
      const [session, iterations] = await (this.#opened ??= this.#open());
      return iterations.open(() => {
        // What was loaded ahead is dropped now, and not at the next iteration.
        if (!this.#closed) {
          session.seek((native) => native.setEpoch(native.epoch() + 1));
        }
        this.#items.stop();
      });
    };
    const iterator: AsyncIterableIterator<T, undefined> = {
      next: async () => (await (inner ??= open())).next(),
      return: async () => (await (await inner)?.return?.()) ?? { done: true, value: undefined },
      [Symbol.asyncIterator]: () => iterator,
    };
    return iterator;
  }

  /** Stops the source, and drops what was loaded ahead. */
  async close(): Promise<void> {
    this.#closed = true;
    (await this.#opened)?.[0].close();
    this.#items.stop();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #open(): Promise<[Session, Iterations<T>]> {
    const engine = await loadEngine();
    const { bufferSize, timeout } = this.#options;
    const options = engine.call((native) => native.NativeOptions.ofThreadBuffer(bufferSize, timeout));
    const session = new Session(engine, toDataset(this.#items), { options, stack: false, isolated: false, cores: 0 });
    const unbox = (batch: NativeBatch): T => engine.call(() => engine.held(batch.intoHandle()) as () => T)();
    const next = (): Promise<IteratorResult<T, undefined>> => session.next(unbox);
    return [session, new Iterations(session, next)];
  }
}
