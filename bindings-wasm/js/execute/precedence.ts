// Has a loader that only prefetches leave the caller's thread, and the isolated workers, to one that is awaited.
import type { Engine } from "../runtime/engine.js";
import { perEngine, sharedWorkersOf } from "../runtime/instances.js";
import { nextTurn } from "../runtime/turns.js";

/** The loaders that the shared isolated workers have last been told to put first. */
const preferredOn = perEngine(() => ({ loaders: [] as WeakRef<Precedence>[] }));

export class Precedence {
  readonly #engine: Engine;
  readonly #isAwaited: () => boolean;
  /** The id of its replica, if it sends work to the shared isolated workers. */
  readonly #replica: number | undefined;
  #nap: { over: Promise<void>; end: () => void } | undefined;
  #isClosed = false;

  constructor(engine: Engine, isAwaited: () => boolean, replica: number | undefined) {
    this.#engine = engine;
    this.#isAwaited = isAwaited;
    this.#replica = replica;
  }

  /** Says that its consumer has just asked for a batch. */
  asked(): void {
    this.#nap?.end();
    this.#engine.call((native) => native.sawAwaitedWork());
    if (this.#replica === undefined) return;
    const preferred = preferredOn(this.#engine);
    const others = preferred.loaders.filter((entry) => {
      const other = entry.deref();
      return other && other !== this && !other.#isClosed && other.#isAwaited();
    });
    const isKnown = preferred.loaders.some((entry) => entry.deref() === this);
    if (isKnown && others.length + 1 === preferred.loaders.length) return;
    preferred.loaders = [...others, new WeakRef(this)];
    const replicas = preferred.loaders.map((entry) => (entry.deref() as Precedence).#replica as number);
    sharedWorkersOf(this.#engine).tellAll({ kind: "prefer", replicas });
  }

  /** Nothing if it may begin some work now. Otherwise it is to ask again once the promise resolves. */
  delay(): Promise<void> | undefined {
    if (this.#isClosed || this.#engine.isPoisoned || this.#isAwaited()) return undefined;
    const delayMs = this.#engine.call((native) => native.prefetchDelayMs());
    if (delayMs === 0 || this.#nap) return this.#nap?.over;
    let end = (): void => undefined;
    const over = new Promise<void>((resolve) => {
      const timer = setTimeout(() => end(), Math.ceil(delayMs));
      end = () => {
        clearTimeout(timer);
        this.#nap = undefined;
        resolve();
      };
    });
    this.#nap = { over, end };
    return over;
  }

  /** Gives the event loop its turn in the middle of some work, and resolves when that may go on. */
  async giveWay(): Promise<void> {
    if (!this.#engine.isPoisoned && this.#isAwaited()) this.#engine.call((native) => native.sawAwaitedWork());
    await nextTurn();
    for (let delay = this.delay(); delay; delay = this.delay()) await delay;
  }

  close(): void {
    this.#isClosed = true;
    this.#nap?.end();
  }
}
