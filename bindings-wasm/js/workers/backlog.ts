// The heavy work that an isolated worker has been sent. It takes the oldest of an awaited loader first.
import type { Engine } from "../runtime/engine.js";
import { nextTurn } from "../runtime/turns.js";

interface Job {
  replica: number;
  /** It never throws. */
  run: () => void;
}

export class Backlog {
  readonly #instance: () => Engine;
  /** Oldest first. */
  readonly #jobs: Job[] = [];
  #preferred: readonly number[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isHeld = false;
  #isDue = false;

  constructor(instance: () => Engine) {
    this.#instance = instance;
  }

  /** Names the replicas of the loaders that are awaited. While it `isHeld`, their work on other workers counts as its own. */
  prefer(replicas: readonly number[], isHeld: boolean): void {
    if (this.#isHeld) this.#reserve();
    [this.#preferred, this.#isHeld] = [replicas, isHeld];
    this.#schedule();
  }

  /** Runs `work` in its turn. The work for one replica keeps its order. */
  async add<T>(replica: number, work: () => T): Promise<T> {
    const outcome = await new Promise<{ value: T } | { thrown: unknown }>((resolve) => {
      const run = (): void => {
        try {
          resolve({ value: work() });
        } catch (thrown) {
          resolve({ thrown });
        }
      };
      this.#jobs.push({ replica, run });
      this.#schedule();
    });
    if ("thrown" in outcome) throw outcome.thrown;
    return outcome.value;
  }

  /** Each job waits for a turn of the event loop, which brings the messages that have been sent meanwhile. */
  readonly #schedule = (): void => {
    clearTimeout(this.#timer);
    if (this.#isDue || this.#jobs.length === 0) return;
    this.#isDue = true;
    void nextTurn().then(() => {
      this.#isDue = false;
      this.#runNext();
    });
  };

  /** Runs only one job, since its answer is sent once this returns. */
  #runNext(): void {
    const engine = this.#instance();
    const [awaited, other] = [this.#oldest(true), this.#oldest(false)];
    if (awaited || this.#isHeld) this.#reserve();
    const delayMs = other && !engine.isPoisoned ? engine.call((native) => native.prefetchDelayMs()) : 0;
    const job = other && delayMs === 0 ? other : awaited;
    if (!job) {
      this.#timer = setTimeout(this.#schedule, Math.ceil(delayMs));
      return;
    }
    this.#jobs.splice(this.#jobs.indexOf(job), 1);
    job.run();
    if (job === awaited) this.#reserve();
    this.#schedule();
  }

  #reserve(): void {
    const engine = this.#instance();
    engine.tidy(() => engine.native.sawAwaitedWork());
  }

  #oldest(isPreferred: boolean): Job | undefined {
    return this.#jobs.find(({ replica }) => this.#preferred.includes(replica) === isPreferred);
  }
}
