// The workers of one instance. They serve all its loaders, and last as long as it does.
import { messageOf } from "../errors.js";
import type { wbg_rayon_PoolBuilder } from "../generated/native.js";
import type { Engine, WorkerPool } from "./engine.js";
import { type Thread, spawn } from "./spawn.js";

/** What a worker is sent. The first workers get rayon's `receiver`, and those that join later do not. */
export interface Orders {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  poisonAddress: number;
  number: number;
  receiver: number | undefined;
}

/** What a worker answers: that it is ready, or why it crashed. */
export type Report = { ready: true } | { crash: string };

export class Pool implements WorkerPool {
  readonly #engine: Engine;
  readonly #threads: Thread[] = [];
  #grown: Promise<void> = Promise.resolve();
  #waiters = 0;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  grow(count: number): Promise<void> {
    return (this.#grown = this.#grown.then(() => this.keepAlive(this.#add(count - this.#threads.length))));
  }

  async #add(count: number): Promise<void> {
    if (count <= 0) return;
    if (this.#threads.length > 0) return this.#start(count, undefined);
    await this.#engine.call((native) => native.initThreadPool(count));
  }

  /** wasm-bindgen-rayon calls this in place of its own helper, which hides crashes and suits no bundler. */
  readonly startWorkers = async (_module: unknown, _memory: unknown, builder: wbg_rayon_PoolBuilder): Promise<void> => {
    await this.#start(builder.numThreads(), builder.receiver());
    this.#engine.call((native) => {
      builder.build();
      native.employPool();
    });
    this.builder = builder;
  };

  /** Kept from the garbage collector, since a worker may still be leaving its channel. */
  builder: wbg_rayon_PoolBuilder | undefined;

  async #start(count: number, receiver: number | undefined): Promise<void> {
    const engine = this.#engine;
    const poisonAddress = engine.call((native) => native.poisonAddress());
    const one = (resolve: () => void, reject: (error: unknown) => void): void => {
      const number = this.#threads.length;
      const die = (reason: string): void => {
        reject(engine.poison(`worker ${String(number)} died: ${reason}`));
      };
      try {
        const thread = spawn(
          "worker",
          (report: Report) => {
            if ("crash" in report) die(report.crash);
            else resolve();
          },
          die,
        );
        this.#threads.push(thread);
        const { build, memory } = engine;
        thread.postMessage({ module: build.module, memory, poisonAddress, number, receiver } satisfies Orders, []);
      } catch (thrown) {
        die(messageOf(thrown));
      }
    };
    // A browser does not report the end of a worker that was terminated while it started.
    let stop = (): void => undefined;
    const poisoned = new Promise<void>((resolve) => engine.waiters.add((stop = resolve)));
    await Promise.race([Promise.all(Array.from({ length: count }, () => new Promise<void>(one))), poisoned]);
    engine.waiters.delete(stop);
    engine.call(() => {
      for (const thread of this.#threads.slice(1)) thread.unref?.();
    });
  }

  async keepAlive(wait: Promise<void>): Promise<void> {
    if (this.#waiters++ === 0) this.#threads[0]?.ref?.();
    try {
      await wait;
    } finally {
      if (--this.#waiters === 0) this.#threads[0]?.unref?.();
    }
  }

  terminate(): void {
    for (const thread of this.#threads) void thread.terminate();
  }
}
