// Builds the dataset of a user's module, on whichever thread asks.
import * as check from "../checks.js";
import type { IndexedSource } from "../contracts.js";
import { BatchlineError, messageOf } from "../errors.js";

export interface UserModule {
  url: string;
  /** What errors call it. */
  name: string;
  args: unknown;
}

export async function buildModule({ url, name, args }: UserModule): Promise<IndexedSource<unknown>> {
  const failure = (code: "IO" | "CALLBACK", cause: unknown): BatchlineError =>
    new BatchlineError(code, `${name}: ${messageOf(cause).replaceAll(url, () => name)}`, { file: name, cause });
  const loading = import(/* webpackIgnore: true */ /* @vite-ignore */ url) as Promise<{ default: unknown }>;
  const module = await loading.catch((cause: unknown) => Promise.reject(failure("IO", cause)));
  const make = check.callable(module.default, `the default export of ${name}`);
  let made: Record<string, unknown>;
  try {
    made = Object(await make(args)) as typeof made;
  } catch (cause) {
    throw failure("CALLBACK", cause);
  }
  check.whole(made.length, `the length of ${name}'s dataset`);
  check.callable(made.get, `the get of ${name}'s dataset`);
  return made as unknown as IndexedSource<unknown>;
}
