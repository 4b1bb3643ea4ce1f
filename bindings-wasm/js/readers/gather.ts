// Turns a reader's first argument into its files, in whichever form that reader takes them.
import * as check from "../checks.js";
import { type Listing, listFiles, listFolder } from "../files/folders.js";
import { itemsOf, joined } from "../files/lists.js";
import { expandAll, looksLikePattern } from "../files/patterns.js";
import type { Gathered, ReadOptions } from "../files/reading.js";
import { locationOf, pathOf, recognise } from "../files/recognise.js";
import type { Source } from "../files/source.js";
import type { Plain } from "../plain.js";
import type { Engine } from "../runtime/engine.js";
import { node } from "../runtime/platform.js";
import { gatherSubjects } from "./subjects.js";

export type Form = "one" | "list" | "byField" | "folder" | "subject" | "subjects";

export interface Call {
  reader: string;
  given: unknown;
  options: ReadOptions;
}

const isDirectoryHandle = (given: unknown): boolean => (Object(given) as { kind?: unknown }).kind === "directory";

/** Whether `given` has a folder for each field, as against being a handle or a list itself. */
function isByField(given: unknown): given is Record<string, unknown> {
  return (
    check.isRecord(given) &&
    !check.isIterable(given) &&
    !isDirectoryHandle(given) &&
    !("getFile" in given || "fd" in given)
  );
}

/** A folder, a list, a pattern, or else one file, which the core takes for an archive. */
async function listRoot(
  engine: Engine,
  given: unknown,
  name: string,
  options: ReadOptions,
): Promise<Listing & { location: Plain }> {
  if (check.isIterable(given) && !isDirectoryHandle(given)) {
    const files = [...given];
    return { ...listFiles(await expandAll(engine, files, options), options), location: files.map(locationOf) };
  }
  const location = locationOf(given);
  const files = looksLikePattern(given) ? await expandAll(engine, [given], options) : [given];
  if (looksLikePattern(given) && (files.length > 1 || String(files[0]) !== String(given)))
    return { ...listFiles(files, options), location };
  const path = pathOf(given);
  const stats =
    path === undefined
      ? undefined
      : await node("node:fs")
          .promises.stat(path)
          .catch(() => undefined);
  if (isDirectoryHandle(given) || (path !== undefined && !stats?.isFile())) {
    const report = (file: string, loaded: number): unknown => options.onProgress?.({ file, loaded, total: undefined });
    return { ...(await listFolder(engine, [given, path], options.signal, report)), location };
  }
  const source = recognise(given, name, options);
  if (source.path.endsWith("/")) {
    check.refuse(name, source.name, "a zip archive, or a list of files or URLs (a server's folder cannot be listed)");
  }
  return { root: null, sources: [source], paths: [source.path], location };
}

async function gatherFolders(engine: Engine, { reader, given, options }: Call): Promise<Gathered> {
  const named = isByField(given) ? Object.entries(given) : undefined;
  if (named?.length === 0) check.refuse(`${reader}'s argument`, given, "a folder for at least one field");
  const listings = [];
  for (const [field, own] of named ?? [["", given]]) {
    listings.push({
      field,
      ...(await listRoot(engine, own, named ? `the folder for "${field}"` : `${reader}'s argument`, options)),
    });
  }
  return {
    sources: joined(listings.map(({ sources }) => sources)),
    paths: joined(listings.map(({ paths }) => paths)),
    listing: { fields: named?.map(([field]) => field), roots: listings.map(({ root }) => root) },
    locations: named
      ? Object.fromEntries(listings.map(({ field, location }) => [field, location]))
      : (listings[0]?.location as Plain),
  };
}

/** A file, a pattern, or a list of those. `unnamed` is what to call a file that has no name of its own. */
async function gatherList(engine: Engine, given: unknown, unnamed: string, options: ReadOptions): Promise<Gathered> {
  const files = check.isIterable(given) ? [...given] : undefined;
  const expanded = await expandAll(engine, files ?? [given], options);
  return {
    sources: expanded.map((file, at) => recognise(file, files ? `${unnamed} ${at}` : unnamed, options)),
    locations: files?.map(locationOf) ?? locationOf(given),
  };
}

export async function gather(engine: Engine, form: Form, call: Call): Promise<Gathered> {
  const { reader, given, options } = call;
  if (form === "folder") return gatherFolders(engine, call);
  if (form === "subjects") return gatherSubjects(engine, given, options);
  if (form === "one") return { sources: [recognise(given, `${reader}'s file`, options)], locations: locationOf(given) };
  if (form === "list") return gatherList(engine, given, `${reader}'s file`, options);
  if (!check.isRecord(given)) check.refuse(`${reader}'s argument`, given, "an object with a file for each field");
  if (form === "subject") {
    const gathered = await gatherSubjects(engine, [given], options);
    return { ...gathered, locations: (gathered.locations as Plain[])[0] as Plain };
  }
  const [sources, fields, locations] = [[] as Source[], [] as string[], [] as [string, Plain][]];
  for (const [field, own] of Object.entries(given)) {
    const list = await gatherList(engine, own, `the file for "${field}"`, options);
    for (const source of itemsOf(list.sources)) [sources[sources.length], fields[fields.length]] = [source, field];
    locations.push([field, list.locations]);
  }
  return { sources, listing: { fields }, locations: Object.fromEntries(locations) };
}
