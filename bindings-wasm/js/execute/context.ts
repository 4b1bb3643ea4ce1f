// What a user's closure is told about its call.
import type { Context } from "../contracts.js";
import type { Engine } from "../runtime/engine.js";
import { randomOf } from "../runtime/samples.js";

export class CallContext implements Context {
  /** One getter serves all. A fresh one in each context would cost more than a light closure does. */
  static readonly #SIGNAL: PropertyDescriptor = {
    enumerable: true,
    get(this: CallContext) {
      return this.#signal();
    },
  };

  readonly epoch: number;
  readonly index: number;
  readonly random: () => number;
  declare readonly signal: AbortSignal;
  readonly #signal: () => AbortSignal;

  /** `stream` is the seed, the epoch or a stream's pass, and what else names the call's random numbers. */
  constructor(engine: Engine, stream: number[] | undefined, epoch: number, index: number, signal: () => AbortSignal) {
    this.epoch = epoch;
    this.index = index;
    this.random = randomOf(() => engine, stream);
    this.#signal = signal;
    Object.defineProperty(this, "signal", CallContext.#SIGNAL);
  }
}
