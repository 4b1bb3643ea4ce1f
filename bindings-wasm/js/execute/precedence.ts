// Has a loader that only prefetches leave the caller's thread, and the isolated workers, to one that is awaited.
import type { Engine } from "../runtime/engine.js";
import { perEngine, sharedWorkersOf } from "../runtime/instances.js";
import { nextTurn } from "../runtime/turns.js";

/** What the shared isolated workers of an instance are told. */
const statesOn = perEngine(() => ({
  /** The loaders that were awaited when a batch was last asked for. */
  awaited: [] as { replica: number; loader: WeakRef<Precedence> }[],
  /** The requests that each loader has out, if it has any, by its replica. */
  requests: new Map<number, number>(),
  told: "",
}));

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
    const state = statesOn(this.#engine);
    state.awaited = state.awaited.filter(({ loader }) => {
      const own = loader.deref();
      return own && !own.#isClosed && own.#isAwaited();
    });
    if (!state.awaited.some(({ replica }) => replica === this.#replica)) {
      state.awaited.push({ replica: this.#replica, loader: new WeakRef(this) });
    }
    this.#tellWorkers();
  }

  /** Counts a request to a shared isolated worker, until it is `answered`. */
  async sent(answered: Promise<void>): Promise<void> {
    const [{ requests }, replica] = [statesOn(this.#engine), this.#replica as number];
    const count = (change: number): void => {
      const left = (requests.get(replica) ?? 0) + change;
      if (left > 0) requests.set(replica, left);
      else requests.delete(replica);
      this.#tellWorkers();
    };
    count(1);
    await answered.finally(() => count(-1));
  }

  /**
   * A worker that has no request of an awaited loader must be held while another has one. It would else begin a long
   * request that the next batch then waits behind, and the workers would go on holding each other up in that way.
   */
  #tellWorkers(): void {
    const state = statesOn(this.#engine);
    const replicas = state.awaited.map(({ replica }) => replica);
    const busy = replicas.filter((replica) => state.requests.has(replica)).length;
    const request = { kind: "prefer", replicas, isHeld: busy > 0 && busy < state.requests.size } as const;
    const told = `${replicas.join()} ${String(request.isHeld)}`;
    if (told === state.told) return;
    state.told = told;
    sharedWorkersOf(this.#engine).tellAll(request);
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
