// The user's own dataset, run in workers.
import * as check from "../checks.js";
import type { Sample } from "../contracts.js";
import { BatchlineError, messageOf } from "../errors.js";
import { ModuleSource } from "../execute/module-source.js";
import { addressOf } from "../files/recognise.js";
import { loadEngine } from "../runtime/instances.js";
import { IsolatedWorkers } from "../runtime/isolated.js";
import type { Answers } from "../runtime/requests.js";
import { Dataset } from "./dataset.js";
import { addClosure } from "./parts.js";
import { named } from "./sources.js";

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
  const [about] = await workers.grow(1).catch((thrown: unknown): Answers["setUp"][] => {
    workers.terminate();
    throw thrown;
  });
  const { length, classes } = about as NonNullable<Answers["setUp"]>;
  const [number, parts] = addClosure(new ModuleSource(module, length, workers), "fromModule");
  return named(new Dataset(({ native }) => native.NativeDataset.module(number, length), parts), { classes });
}
