// A dataset from the user's module, which each loader builds in workers of its own.
import type { IndexedSource } from "../contracts.js";
import { BatchlineError } from "../errors.js";
import type { Engine } from "../runtime/engine.js";
import { IsolatedWorkers } from "../runtime/isolated.js";
import { type UserModule, buildModule } from "../runtime/modules.js";

export class ModuleSource {
  readonly length: number;
  readonly #module: UserModule;
  /** The worker that told the length, until a loader takes it over. */
  #first: IsolatedWorkers | undefined;
  #local: Promise<IndexedSource<unknown>> | undefined;

  constructor(module: UserModule, length: number, first: IsolatedWorkers) {
    this.#module = module;
    this.length = length;
    this.#first = first;
  }

  /** For a loader with no workers. */
  onThisThread(): Promise<IndexedSource<unknown>> {
    return (this.#local ??= buildModule(this.#module));
  }

  /** They are one loader's own, so that closing it can stop a call that never returns. */
  takeWorkers({ build }: Engine): IsolatedWorkers {
    const workers = this.#first ?? new IsolatedWorkers({ kind: "setUp", build, module: this.#module });
    this.#first = undefined;
    return workers;
  }

  /** Resolves once `count` of them have built the module's dataset. */
  async start(workers: IsolatedWorkers, count: number): Promise<void> {
    const other = (await workers.grow(count)).map((own) => own?.length).find((length) => length !== this.length);
    if (other === undefined) return;
    const lengths = `${String(this.length)} samples in one worker, but ${String(other)} in another`;
    throw new BatchlineError("INVALID_DATA", `${this.#module.name} gives ${lengths}`);
  }
}
