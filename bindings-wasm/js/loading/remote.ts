// Sends the calls of a module's dataset, and the built-in steps that follow them, to one loader's own helpers.
import type { Context, IndexedSource } from "../data/types.js";
import { BatchlineError } from "../errors.js";
import type { Engine } from "../runtime/engine.js";
import type { Answers, Failed } from "../runtime/help.js";
import { Helpers } from "../runtime/helpers.js";
import { type ModuleRecipe, buildModule } from "../runtime/modules.js";
import { converting } from "../runtime/samples.js";
import type { PlainTransform } from "../runtime/transforms.js";

const MESSAGES_PER_HELPER = 2;

export class ModuleSource implements IndexedSource<unknown> {
  readonly length: number;
  readonly #module: ModuleRecipe;
  /** The helper that told the length, until a loader takes it over. */
  #spare: Helpers | undefined;
  #local: Promise<IndexedSource<unknown>> | undefined;

  constructor(module: ModuleRecipe, length: number, spare: Helpers) {
    this.#module = module;
    this.length = length;
    this.#spare = spare;
  }

  /** For a loader with no workers. */
  onThisThread(): Promise<IndexedSource<unknown>> {
    return (this.#local ??= buildModule(this.#module));
  }

  async get(index: number, context: Context): Promise<unknown> {
    return (await this.onThisThread()).get(index, context);
  }

  /** They are one loader's own, so that closing it can stop a call that never returns. */
  takeHelpers({ build }: Engine): Helpers {
    const helpers = this.#spare ?? new Helpers({ kind: "setUp", build, module: this.#module });
    this.#spare = undefined;
    return helpers;
  }

  /** Resolves once `count` of them have built the module's dataset. */
  async start(helpers: Helpers, count: number): Promise<void> {
    const other = (await helpers.grow(count)).find((length) => length !== this.length);
    if (other === undefined) return;
    const lengths = `${String(this.length)} samples in one worker, but ${String(other)} in another`;
    throw new BatchlineError("INVALID_DATA", `${this.#module.name} gives ${lengths}`);
  }
}

type Answer = Answers["get"][number];

function rethrow({ code, message, cause }: Failed): never {
  const thrown: unknown = cause ?? new Error(message);
  if (code === undefined) throw thrown;
  return converting(() => {
    throw new BatchlineError(code, message, { cause });
  });
}

/** A function that gets one sample. Calls that are made together go out together. */
export function remoteGet(
  helpers: Helpers,
  count: number,
  transforms: [number, PlainTransform][],
): (row: number[]) => Promise<unknown> {
  const waiting: [row: number[], settle: (answer: Answer) => void][] = [];
  const send = async (calls: typeof waiting): Promise<void> => {
    const answers = await helpers
      .ask(helpers.idlest(count), { kind: "get", rows: calls.map(([row]) => row), transforms })
      .catch((thrown: unknown) => calls.map(() => ({ failed: thrown as BatchlineError })));
    calls.forEach(([, settle], at) => {
      settle(answers[at] as Answer);
    });
  };
  const flush = (): void => {
    const each = Math.ceil(waiting.length / (MESSAGES_PER_HELPER * count));
    while (waiting.length > 0) void send(waiting.splice(0, each));
  };
  return async (row) => {
    if (waiting.length === 0) queueMicrotask(flush);
    const answer = await new Promise<Answer>((resolve) => waiting.push([row, resolve]));
    return "failed" in answer ? rethrow(answer.failed) : answer.sample;
  };
}
