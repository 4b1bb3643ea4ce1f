// Lists the files of a folder, or of a list that the user gave. The core decides which of them count.
import { BatchlineError, messageOf } from "../errors.js";
import type { NativeWalk } from "../generated/native.js";
import type { Engine } from "../runtime/engine.js";
import { node } from "../runtime/platform.js";
import { DiskSource } from "./disk.js";
import type { NetworkOptions } from "./endpoint.js";
import { isOnHub, onHub } from "./hub.js";
import type { ReadOptions, Root } from "./reading.js";
import { type FileLike, recognise } from "./recognise.js";
import { BlobSource, type Source } from "./source.js";

/** A browser's `FileSystemDirectoryHandle`. */
export interface DirectoryHandleLike {
  readonly kind: "directory";
  readonly name: string;
}

/** A folder's path (in Node) or handle, a zip archive, what a folder input gives, or a list of files. */
export type FolderLike = FileLike | DirectoryHandleLike | Iterable<FileLike>;

/** @internal */
export interface Listing {
  root: Root;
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

/** `href` ends in a slash. */
function inHub(href: string, options: ReadOptions): Folder {
  return {
    identity: () => Promise.resolve(href),
    async *entries() {
      // The top of a repository has no path, so a name stands in for its files.
      const [repository, path] = onHub(`${href}*`, options);
      for await (const entry of repository.entries(path.slice(0, -1), options.signal)) {
        const name = entry.path.slice(entry.path.lastIndexOf("/") + 1);
        yield [
          name,
          entry.type === "directory" ? inHub(`${href}${name}/`, options) : () => recognise(href + name, name, options),
        ];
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
  if (tops.size !== 1 || !folder) return { root: entries.length, entries };
  return {
    root: [folder, entries.length, []],
    entries: entries.map(([path, source]) => [path.slice(folder.length + 1), source]),
  };
}

interface Visit {
  /** What errors call the top folder. */
  name: string;
  signal: AbortSignal | undefined;
  /** Gets each file's own name, its relative path, and what makes its source. */
  onFile: (name: string, path: string, open: (path: string) => Source) => void;
  /** Is called after each folder. */
  onFolder?: () => void;
}

async function walkThrough(
  engine: Engine,
  walk: NativeWalk,
  top: Folder,
  { name, signal, onFile, onFolder }: Visit,
): Promise<void> {
  const folders = [top];
  const listOne = async (current: Folder): Promise<void> => {
    const identity = await current.identity();
    const prefix = engine.call(() => walk.enter(identity));
    if (prefix === undefined) return;
    for await (const [own, entry] of current.entries()) {
      signal?.throwIfAborted();
      if (typeof entry === "function") onFile(own, prefix + own, entry);
      else if (engine.call(() => walk.addFolder(own))) folders.push(entry);
    }
  };
  for (let next; (next = engine.call(() => walk.nextFolder())) !== undefined;) {
    await listOne(folders[next] as Folder).catch((cause: unknown) => {
      signal?.throwIfAborted();
      throw new BatchlineError("IO", `${name}: ${messageOf(cause)}`, { file: name, cause });
    });
    onFolder?.();
  }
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
  const top = path === undefined ? inHandle(handle, "") : onDisk(path, typeof given === "string" ? given : path);
  const [walk, entries] = [engine.call((native) => new native.NativeWalk()), [] as Listing["entries"]];
  let reported = 0;
  await walkThrough(engine, walk, top, {
    name,
    signal,
    onFile: (_, relative, open) => entries.push([relative, open(relative)]),
    onFolder: () => entries.length > reported && onFound(name, (reported = entries.length)),
  });
  return { root: [folder, entries.length, engine.call(() => walk.intoSubfolders())], entries };
}

/** @internal The files on disk or on the Hub that match `pattern`, which has a `*`. There is at least one. */
export async function listMatches(engine: Engine, pattern: string, options: ReadOptions): Promise<string[]> {
  if (isOnHub(pattern)) onHub(pattern, options);
  const paths = isOnHub(pattern) ? undefined : node("node:path");
  const slashed = paths ? pattern.replaceAll(paths.sep, "/") : pattern;
  const walk = engine.call((native) => native.NativeWalk.matching(slashed) as NativeWalk);
  const top = engine.call(() => walk.top());
  const onFile = (name: string): void => engine.call(() => walk.addFile(name));
  const folder = paths ? onDisk(paths.resolve(top), top) : inHub(top, options);
  await walkThrough(engine, walk, folder, { name: pattern, signal: options.signal, onFile });
  return engine.call(() => walk.intoMatches());
}
