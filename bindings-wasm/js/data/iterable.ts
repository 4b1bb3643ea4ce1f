// A generator as a stateful dataset.
import * as check from "../checks.js";
import type { StatefulSource } from "../contracts.js";
import { BatchlineError } from "../errors.js";
import { loadEngine } from "../runtime/instances.js";
import { converting, copyOpaque } from "../runtime/samples.js";
import type { Dataset } from "./dataset.js";
import { toDataset } from "./sources.js";

type AnyIterable<S> = Iterable<S> | AsyncIterable<S>;
type Make<S> = () => AnyIterable<S> | PromiseLike<AnyIterable<S>>;
type AnyIterator<S> = Iterator<S> | AsyncIterator<S>;

class IterableSource<S> implements StatefulSource<S> {
  readonly #make: Make<S>;
  /** A used iterator would end every later epoch at once. */
  readonly #used = new WeakSet<AnyIterator<S>>();
  #iterator: AnyIterator<S> | undefined;
  /** What was thrown after the samples of a short batch, which come first. */
  #failure: { thrown: unknown } | undefined;
  /** Calls may overlap, but an iterator takes one at a time. */
  #latest: Promise<unknown> = Promise.resolve();

  constructor(make: Make<S>) {
    this.#make = make;
  }

  async reset(): Promise<void> {
    const iterator = this.#iterator;
    this.#iterator = this.#failure = undefined;
    await iterator?.return?.();
  }

  getBatch(size: number): Promise<S[] | null> {
    const take = (): Promise<S[] | null> => this.#take(size);
    const batch = this.#latest.then(take, take);
    this.#latest = batch;
    return batch;
  }

  async #begin(): Promise<AnyIterator<S>> {
    const make = this.#make;
    const given = await make();
    const made = Object(given) as Partial<Iterable<S> & AsyncIterable<S>>;
    const iterator = made[Symbol.asyncIterator]?.() ?? made[Symbol.iterator]?.();
    return converting(() => {
      if (!iterator) check.refuse("the result of fromIterable's function", given, "an iterable", "INVALID_DATA");
      if (this.#used.has(iterator)) {
        throw new BatchlineError(
          "INVALID_DATA",
          "fromIterable's function gave the same iterator again: make a new one in each call",
        );
      }
      this.#used.add(iterator);
      return iterator;
    });
  }

  async #take(size: number): Promise<S[] | null> {
    const [iterator, failure, samples] = [(this.#iterator ??= await this.#begin()), this.#failure, [] as S[]];
    this.#failure = undefined;
    if (failure) throw failure.thrown;
    try {
      while (samples.length < size) {
        const next = iterator.next();
        const result = check.isPromise(next) ? await next : next;
        if (result.done) break;
        // A generator may write its next sample into the same arrays.
        samples.push(copyOpaque(result.value) as S);
      }
    } catch (thrown) {
      if (samples.length === 0) throw thrown;
      this.#failure = { thrown };
    }
    return samples.length > 0 ? samples : null;
  }
}

/** A stateful dataset of the samples that `make`'s result yields. It is called anew for each epoch. */
export function fromIterable<S>(make: Make<S>): Promise<Dataset<S>>;
export async function fromIterable<S>(make: Make<S>, ...more: unknown[]): Promise<Dataset<S>> {
  check.nothingMore("fromIterable", more);
  check.callable(make, "fromIterable's argument, which is called for each epoch");
  await loadEngine();
  return toDataset(new IterableSource(make));
}
