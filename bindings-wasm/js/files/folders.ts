// Lists the files of a folder, or of a list that the user gave. The core decides which of them count.
import { BatchlineError, messageOf } from "../errors.js";
import type { Engine } from "../runtime/engine.js";
import { node } from "../runtime/platform.js";
import { DiskSource } from "./disk.js";
import type { NetworkOptions } from "./endpoint.js";
import { type FileLike, recognise } from "./recognise.js";
import { BlobSource, type Source } from "./source.js";

/** A browser's `FileSystemDirectoryHandle`. */
export interface DirectoryHandleLike {
  readonly kind: "directory";
  readonly name: string;
}

/** A folder's path (in Node) or handle, what a folder input gives, or a list of files. */
export type FolderLike = string | URL | DirectoryHandleLike | Iterable<FileLike>;

/** @internal */
export interface Listing {
  /** The name of the folder that the paths are relative to. A list has none. */
  folder: string | undefined;
  /** The relative path of each folder below that one, also of those that are empty. */
  subfolders: string[];
  entries: [path: string, source: Source][];
}

type Handle =
  | { kind: "file"; name: string; getFile(): Promise<Blob> }
  | (DirectoryHandleLike & { values(): AsyncIterable<Handle> });

/** One folder, which the core's walk may ask to have listed. */
interface Folder {
  /** The same by every link that leads to it. */
  identity(): Promise<string>;
  /** What lies in it. A file is given its relative path. */
  entries(): AsyncIterable<[name: string, entry: Folder | ((path: string) => Source)]>;
}

/** `shown` is its path as the user would write it. */
function onDisk(path: string, shown: string): Folder {
  const [{ promises: fs }, paths] = [node("node:fs"), node("node:path")];
  return {
    identity: () => fs.realpath(path),
    async *entries() {
      for (const entry of await fs.readdir(path, { withFileTypes: true })) {
        const [inner, name] = [paths.join(path, entry.name), paths.join(shown, entry.name)];
        const kind = entry.isSymbolicLink() ? await fs.stat(inner).catch(() => entry) : entry;
        yield [entry.name, kind.isDirectory() ? onDisk(inner, name) : () => new DiskSource(name, inner)];
      }
    },
  };
}

function inHandle(folder: Handle & { kind: "directory" }, trail: string): Folder {
  return {
    identity: () => Promise.resolve(trail),
    async *entries() {
      for await (const entry of folder.values()) {
        if (entry.kind === "file") yield [entry.name, (path) => new BlobSource(path, path, () => entry.getFile())];
        else yield [entry.name, inHandle(entry, `${trail}/${entry.name}`)];
      }
    },
  };
}

/** @internal Files in a list. Where they came from one folder input, that folder is known too. */
export function listFiles(files: unknown[], network: NetworkOptions): Listing {
  const entries = files.map((file, at): Listing["entries"][number] => {
    const source = recognise(file, `image ${String(at)}`, network);
    return [source.path, source];
  });
  // A folder input gives its files in any order, each with a path that starts at the folder.
  const tops = new Set(files.map((file) => (file as Partial<File>).webkitRelativePath?.split("/")[0] ?? ""));
  const [folder] = tops;
  if (tops.size !== 1 || !folder) return { folder: undefined, subfolders: [], entries };
  return { folder, subfolders: [], entries: entries.map(([path, source]) => [path.slice(folder.length + 1), source]) };
}

/** @internal All that lies below a folder: at `path`, or else behind the handle `given`. `onFound` gets the count so far. */
export async function listFolder(
  engine: Engine,
  [given, path]: [given: unknown, path: string | undefined],
  signal: AbortSignal | undefined,
  onFound: (folder: string, count: number) => void,
): Promise<Listing> {
  const handle = given as Handle & { kind: "directory" };
  const [name, folder] =
    path === undefined ? [handle.name, handle.name] : [String(given), node("node:path").basename(path)];
  const folders = [path === undefined ? inHandle(handle, "") : onDisk(path, typeof given === "string" ? given : path)];
  const [walk, entries] = [engine.call((native) => new native.NativeWalk()), [] as Listing["entries"]];
  const listOne = async (current: Folder): Promise<void> => {
    const identity = await current.identity();
    const prefix = engine.call(() => walk.enter(identity));
    if (prefix === undefined) return;
    for await (const [own, entry] of current.entries()) {
      signal?.throwIfAborted();
      if (typeof entry === "function") entries.push([prefix + own, entry(prefix + own)]);
      else if (engine.call(() => walk.addFolder(own))) folders.push(entry);
    }
  };
  for (let next; (next = engine.call(() => walk.nextFolder())) !== undefined;) {
    const before = entries.length;
    await listOne(folders[next] as Folder).catch((cause: unknown) => {
      signal?.throwIfAborted();
      throw new BatchlineError("IO", `${name}: ${messageOf(cause)}`, { file: name, cause });
    });
    if (entries.length > before) onFound(name, entries.length);
  }
  return { folder, subfolders: engine.call(() => walk.finish()), entries };
}
