// Lists the files of a folder, or of a list that the user gave. The core decides which of them count.
import { BatchlineError, messageOf } from "../errors.js";
import type { NativeWalk } from "../generated/native.js";
import type { Engine } from "../runtime/engine.js";
import { node } from "../runtime/platform.js";
import { DiskSource } from "./disk.js";
import type { NetworkOptions } from "./endpoint.js";
import { isOnHub, onHub } from "./hub.js";
import { type List, itemsOf, joined, mapped, packed } from "./lists.js";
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
  sources: List<Source>;
  /** What the core knows each by. */
  paths: List<string>;
}

type Handle =
  | { kind: "file"; name: string; getFile(): Promise<Blob> }
  | (DirectoryHandleLike & { values(): AsyncIterable<Handle> });

/** One folder, which the core's walk may ask to have listed. */
interface Folder {
  /** The same by every link that leads to it. */
  identity(): Promise<string>;
  /** `prefix` makes a file's own name its relative path. */
  list(prefix: string, signal: AbortSignal | undefined): Promise<Contents>;
}

/** What lies in a folder. */
interface Contents {
  folders: [name: string, folder: Folder][];
  /** The files' own names. */
  names: List<string>;
  /** One for each of those. */
  sources: () => List<Source>;
}

/** A source on disk keeps nothing unless a reader opens it, so it can be made anew for each read. */
function diskSources(names: List<string>, shownStart: string, pathStart: string): () => List<Source> {
  return () => mapped(names, (name) => new DiskSource(shownStart + name, pathStart + name));
}

/** `shown` is its path as the user would write it. */
function onDisk(path: string, shown: string): Folder {
  const [{ promises: fs }, paths] = [node("node:fs"), node("node:path")];
  const startIn = (folder: string): string => paths.join(folder, "-").slice(0, -1);
  return {
    identity: () => fs.realpath(path),
    async list() {
      const [shownStart, pathStart] = [startIn(shown), startIn(path)];
      const [folders, files]: [Contents["folders"], string[]] = [[], []];
      for (const entry of await fs.readdir(path, { withFileTypes: true })) {
        const { name } = entry;
        const kind = entry.isSymbolicLink() ? await fs.stat(pathStart + name).catch(() => entry) : entry;
        if (kind.isDirectory()) folders.push([name, onDisk(pathStart + name, shownStart + name)]);
        else files.push(name);
      }
      const names = packed(files);
      return { folders, names, sources: diskSources(names, shownStart, pathStart) };
    },
  };
}

function inHandle(folder: Handle & { kind: "directory" }, trail: string): Folder {
  return {
    identity: () => Promise.resolve(trail),
    async list(prefix, signal) {
      const [folders, files]: [Contents["folders"], (Handle & { kind: "file" })[]] = [[], []];
      for await (const entry of folder.values()) {
        signal?.throwIfAborted();
        if (entry.kind === "file") files.push(entry);
        else folders.push([entry.name, inHandle(entry, `${trail}/${entry.name}`)]);
      }
      const sources = (): Source[] =>
        files.map((file) => new BlobSource(prefix + file.name, prefix + file.name, () => file.getFile()));
      return { folders, names: files.map(({ name }) => name), sources };
    },
  };
}

/** `href` ends in a slash. */
function inHub(href: string, options: ReadOptions): Folder {
  return {
    identity: () => Promise.resolve(href),
    async list(_, signal) {
      // The top of a repository has no path, so a name stands in for its files.
      const [repository, path] = onHub(`${href}*`, options);
      const [folders, names]: [Contents["folders"], string[]] = [[], []];
      for await (const entry of repository.entries(path.slice(0, -1), signal)) {
        const name = entry.path.slice(entry.path.lastIndexOf("/") + 1);
        if (entry.type === "directory") folders.push([name, inHub(`${href}${name}/`, options)]);
        else names.push(name);
      }
      return { folders, names, sources: () => names.map((name) => recognise(href + name, name, options)) };
    },
  };
}

/** @internal Files in a list. Where they came from one folder input, that folder is known too. */
export function listFiles(files: unknown[], network: NetworkOptions): Listing {
  const sources = files.map((file, at) => recognise(file, `image ${String(at)}`, network));
  // A folder input gives its files in any order, each with a path that starts at the folder.
  const tops = new Set(files.map((file) => (file as Partial<File>).webkitRelativePath?.split("/")[0] ?? ""));
  const [folder] = tops;
  if (tops.size !== 1 || !folder) return { root: sources.length, sources, paths: sources.map(({ path }) => path) };
  return {
    root: [folder, sources.length, []],
    sources,
    paths: sources.map(({ path }) => path.slice(folder.length + 1)),
  };
}

interface Visit {
  /** What errors call the top folder. */
  name: string;
  signal: AbortSignal | undefined;
  /** Gets each folder's files, and what makes their names relative paths. */
  onFiles: (contents: Contents, prefix: string) => void;
}

async function walkThrough(
  engine: Engine,
  walk: NativeWalk,
  top: Folder,
  { name, signal, onFiles }: Visit,
): Promise<void> {
  const folders = [top];
  const listOne = async (current: Folder): Promise<[Contents, prefix: string] | undefined> => {
    const identity = await current.identity();
    const prefix = engine.call(() => walk.enter(identity));
    if (prefix === undefined) return undefined;
    const contents = await current.list(prefix, signal);
    signal?.throwIfAborted();
    for (const [own, folder] of contents.folders) if (engine.call(() => walk.addFolder(own))) folders.push(folder);
    return [contents, prefix];
  };
  for (let next; (next = engine.call(() => walk.nextFolder())) !== undefined;) {
    const listed = await listOne(folders[next] as Folder).catch((cause: unknown) => {
      signal?.throwIfAborted();
      throw new BatchlineError("IO", `${name}: ${messageOf(cause)}`, { file: name, cause });
    });
    if (listed) onFiles(...listed);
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
  const walk = engine.call((native) => new native.NativeWalk());
  const [sources, paths]: [List<Source>[], List<string>[]] = [[], []];
  let count = 0;
  const onFiles: Visit["onFiles"] = (contents, prefix) => {
    if (contents.names.length === 0) return;
    sources.push(contents.sources());
    paths.push(mapped(contents.names, (own) => prefix + own));
    onFound(name, (count += contents.names.length));
  };
  await walkThrough(engine, walk, top, { name, signal, onFiles });
  const root: Root = [folder, count, engine.call(() => walk.intoSubfolders())];
  return { root, sources: joined(sources), paths: joined(paths) };
}

/** @internal The files on disk or on the Hub that match `pattern`, which has a `*`. There is at least one. */
export async function listMatches(engine: Engine, pattern: string, options: ReadOptions): Promise<string[]> {
  if (isOnHub(pattern)) onHub(pattern, options);
  const paths = isOnHub(pattern) ? undefined : node("node:path");
  const slashed = paths ? pattern.replaceAll(paths.sep, "/") : pattern;
  const walk = engine.call((native) => native.NativeWalk.matching(slashed) as NativeWalk);
  const top = engine.call(() => walk.top());
  const onFiles = ({ names }: Contents): void => {
    for (const name of itemsOf(names)) engine.call(() => walk.addFile(name));
  };
  const folder = paths ? onDisk(paths.resolve(top), top) : inHub(top, options);
  await walkThrough(engine, walk, folder, { name: pattern, signal: options.signal, onFiles });
  return engine.call(() => walk.intoMatches());
}
