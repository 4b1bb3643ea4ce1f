// Patterns in the names of files. The core knows what they mean, and this asks the disk or the Hub.
import { BatchlineError } from "../errors.js";
import type { Engine } from "../runtime/engine.js";
import { node } from "../runtime/platform.js";
import { listMatches } from "./folders.js";
import { isOnHub } from "./hub.js";
import type { ReadOptions } from "./reading.js";
import { addressOf, pathOf } from "./recognise.js";

/** Whether `file` may be a pattern. A URL's query is never part of one, and a `URL` object has its braces escaped. */
export function looksLikePattern(file: unknown): file is string | URL {
  if (typeof file !== "string" && !(file instanceof URL)) return false;
  if (/^(data|blob):/i.test(String(file))) return false;
  return typeof file === "string" ? /[{*]/.test(file) : /%7B|\*/i.test(file.pathname);
}

const exists = (path: string): boolean => !isOnHub(path) && node("node:fs").existsSync(path);

async function expand(engine: Engine, file: string | URL, options: ReadOptions): Promise<unknown[]> {
  const names = (pattern: string): string[] => engine.call((native) => native.expandBraces(pattern));
  const path = pathOf(file);
  if (path === undefined && !isOnHub(file)) {
    const [, start = "", query = ""] = /^([^?#]*)(.*)$/s.exec(String(file)) ?? [];
    if (start.includes("*")) {
      const { name } = addressOf(String(file), "a file");
      throw new BatchlineError(
        "INVALID_OPTION",
        `${name}: * needs a disk or the Hub, since a server's folder cannot be listed: use braces, or a list`,
        { file: name },
      );
    }
    return names(file instanceof URL ? start.replace(/%7[BD]/gi, decodeURIComponent) : start).map(
      (name) => name + query,
    );
  }
  if (path !== undefined && exists(path)) return [file];
  const found: string[][] = [];
  for (const name of names(
    typeof file === "string" && !/^file:/i.test(file) ? file : (path ?? decodeURI(String(file))),
  )) {
    found.push(name.includes("*") && !exists(name) ? await listMatches(engine, name, options) : [name]);
  }
  return found.flat();
}

/** `files`, with each pattern replaced by what it stands for. A file that has the very name wins. */
export async function expandAll(engine: Engine, files: unknown[], options: ReadOptions): Promise<unknown[]> {
  const expanded: unknown[][] = [];
  for (const file of files) expanded.push(looksLikePattern(file) ? await expand(engine, file, options) : [file]);
  return expanded.flat();
}
