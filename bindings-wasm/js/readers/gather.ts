// Turns a reader's first argument into its files, in whichever form that reader takes them.
import * as check from "../checks.js";
import { listFiles, listFolder } from "../files/folders.js";
import type { Gathered, ReadOptions } from "../files/reading.js";
import { locationOf, pathOf, recognise } from "../files/recognise.js";
import type { Engine } from "../runtime/engine.js";
import { gatherSubjects } from "./subjects.js";
import { sourceOf } from "./volume.js";

export type Form = "one" | "list" | "byField" | "folder" | "subjects";

export interface Call {
  reader: string;
  given: unknown;
  options: ReadOptions;
  /** Whether a volume in memory may stand for a file. */
  takesVolumes: boolean;
}

async function gatherFolder(engine: Engine, { reader, given, options }: Call): Promise<Gathered> {
  const path = pathOf(given);
  const isFolder = path !== undefined || (Object(given) as { kind?: unknown }).kind === "directory";
  if (!isFolder && !check.isIterable(given)) {
    check.refuse(
      `${reader}'s argument`,
      given,
      "a folder, or a list of files or URLs (a server's folder cannot be listed)",
    );
  }
  const report = (file: string, loaded: number): unknown => options.onProgress?.({ file, loaded, total: undefined });
  const files = isFolder ? undefined : [...(given as Iterable<unknown>)];
  const { folder, subfolders, entries } = files
    ? listFiles(files, options)
    : await listFolder(engine, [given, path], options.signal, report);
  return {
    sources: entries.map(([, source]) => source),
    paths: entries.map(([relative]) => relative),
    describe: folder === undefined ? undefined : (native) => native.withFolder(folder, subfolders),
    locations: files?.map(locationOf) ?? locationOf(given),
  };
}

export async function gather(engine: Engine, form: Form, call: Call): Promise<Gathered> {
  const { reader, given, options, takesVolumes } = call;
  if (form === "folder") return gatherFolder(engine, call);
  if (form === "subjects") return gatherSubjects(given, options);
  if (form === "byField") {
    if (!check.isRecord(given)) check.refuse(`${reader}'s argument`, given, "an object with a file for each field");
    const [entries, fields] = [Object.entries(given), Object.keys(given)];
    return {
      sources: entries.map(([field, file]) =>
        (takesVolumes ? sourceOf : recognise)(file, `the file for "${field}"`, options),
      ),
      describe: (native) => native.withFields(fields, [], false),
      locations: Object.fromEntries(entries.map(([field, file]) => [field, locationOf(file)])),
    };
  }
  if (form === "one" || !check.isIterable(given)) {
    return { sources: [recognise(given, `${reader}'s file`, options)], locations: locationOf(given) };
  }
  const files = [...given];
  return {
    sources: files.map((file, at) => recognise(file, `${reader}'s file ${at}`, options)),
    locations: files.map(locationOf),
  };
}
