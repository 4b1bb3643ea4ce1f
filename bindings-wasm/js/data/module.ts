// The user's own dataset, run in workers.
import * as check from "../checks.js";
import type { Sample } from "../contracts.js";
import { BatchlineError, messageOf } from "../errors.js";
import { ModuleSource } from "../execute/module-source.js";
import { addressOf } from "../files/recognise.js";
import { loadEngine } from "../runtime/instances.js";
import { IsolatedWorkers } from "../runtime/isolated.js";
import type { Answers } from "../runtime/requests.js";
import { Dataset, addClosure } from "./dataset.js";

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
  const workers = new IsolatedWorkers({ kind: "setUp", build: (await loadEngine()).build, module });
  const [length] = await workers.grow(1).catch((thrown: unknown): Answers["setUp"][] => {
    workers.terminate();
    throw thrown;
  });
  const [number, parts] = addClosure(new ModuleSource(module, length as number, workers), "fromModule");
  return new Dataset(({ native }) => native.NativeDataset.module(number, length as number), parts);
}
