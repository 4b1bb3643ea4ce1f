// The user's own dataset, run in workers.
import * as check from "../checks.js";
import { BatchlineError, messageOf } from "../errors.js";
import { addressOf } from "../files/recognise.js";
import type { Answers } from "../runtime/help.js";
import { Helpers } from "../runtime/helpers.js";
import { loadEngine } from "../runtime/instances.js";
import { ModuleSource } from "../loading/remote.js";
import type { Dataset } from "./dataset.js";
import { toDataset } from "./sources.js";
import type { Sample } from "./types.js";

/**
 * An indexed dataset from a module whose default export builds it from `args`, once in each worker. `args` and the
 * samples must be values that `structuredClone` takes.
 */
export function fromModule<S = Sample>(url: string | URL, args?: unknown): Promise<Dataset<S>>;
export async function fromModule<S>(url: string | URL, args?: unknown, ...more: unknown[]): Promise<Dataset<S>> {
  check.nothingMore("fromModule", more);
  const address = addressOf(url instanceof URL ? url.href : check.text(url, "fromModule's url"), "the module");
  let copy: unknown;
  try {
    copy = structuredClone(args);
  } catch (cause) {
    throw new BatchlineError("INVALID_OPTION", `fromModule's args cannot be sent to a worker: ${messageOf(cause)}`, {
      cause,
    });
  }
  const module = { ...address, args: copy };
  const helpers = new Helpers({ kind: "setUp", build: (await loadEngine()).build, module });
  const [length] = await helpers.grow(1).catch((thrown: unknown): Answers["setUp"][] => {
    helpers.terminate();
    throw thrown;
  });
  return toDataset(new ModuleSource(module, length as number, helpers)) as Dataset<S>;
}
