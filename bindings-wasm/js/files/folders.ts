// Lists the files of a folder, or of a list that the user gave. The core decides which of them count.
import * as check from "../checks.js";
import { BatchlineError, messageOf } from "../errors.js";
import { node } from "../runtime/platform.js";
import { DiskSource } from "./disk.js";
import type { NetworkOptions } from "./endpoint.js";
import { type FileLike, pathOf, recognise } from "./recognise.js";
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

/** Some files, and the folder that has just been entered, if any. */
interface Found {
  folder?: string;
  files: Listing["entries"];
}

type Handle =
  | { kind: "file"; name: string; getFile(): Promise<Blob> }
  | (DirectoryHandleLike & { values(): AsyncIterable<Handle> });

/** `above` holds the folders on the way here, so that a link back to one of them is not followed for ever. */
async function* onDisk(
  path: string,
  shown: string,
  above: string[],
  signal: AbortSignal | undefined,
): AsyncGenerator<Found> {
  signal?.throwIfAborted();
  const [{ promises: fs }, paths] = [node("node:fs"), node("node:path")];
  const real = await fs.realpath(path);
  if (above.includes(real)) return;
  const files: Listing["entries"] = [];
  for (const entry of await fs.readdir(path, { withFileTypes: true })) {
    const [inner, name] = [paths.join(path, entry.name), paths.join(shown, entry.name)];
    const kind = entry.isSymbolicLink() ? await fs.stat(inner).catch(() => entry) : entry;
    if (!kind.isDirectory()) files.push([inner, new DiskSource(name, inner)]);
    else if (!entry.name.startsWith(".")) yield* onDisk(inner, name, [...above, real], signal);
  }
  yield { folder: path, files };
}

async function* inHandle(
  folder: Handle & { kind: "directory" },
  prefix: string,
  signal: AbortSignal | undefined,
): AsyncGenerator<Found> {
  yield { folder: prefix.slice(0, -1), files: [] };
  for await (const entry of folder.values()) {
    signal?.throwIfAborted();
    const path = prefix + entry.name;
    if (entry.kind === "file") yield { files: [[path, new BlobSource(path, path, () => entry.getFile())]] };
    else if (!entry.name.startsWith(".")) yield* inHandle(entry, `${path}/`, signal);
  }
}

function ofList(files: unknown[], network: NetworkOptions): Listing {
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

/** @internal `onFound` is told how many files there are so far. */
export async function list(
  given: unknown,
  { signal, ...network }: NetworkOptions & { signal?: AbortSignal },
  onFound: (folder: string, count: number) => void,
): Promise<Listing> {
  const [path, handle] = [pathOf(given), Object(given) as Handle];
  if (path === undefined && handle.kind !== "directory") {
    if (check.isIterable(given)) return ofList([...given], network);
    check.refuse(
      "fromImages's argument",
      given,
      "a folder, or a list of files or URLs (a server's folder cannot be listed)",
    );
  }
  const [name, folder] =
    path === undefined ? [handle.name, handle.name] : [String(given), node("node:path").basename(path)];
  const relative = (inner: string): string =>
    path === undefined ? inner : node("node:path").relative(path, inner).replaceAll(node("node:path").sep, "/");
  const walk =
    path === undefined
      ? inHandle(handle as Handle & { kind: "directory" }, "", signal)
      : onDisk(path, typeof given === "string" ? given : path, [], signal);
  const listing: Listing = { folder, subfolders: [], entries: [] };
  for (;;) {
    const found = await walk.next().catch((cause: unknown) => {
      signal?.throwIfAborted();
      throw new BatchlineError("IO", `${name}: ${messageOf(cause)}`, { file: name, cause });
    });
    if (found.done) return listing;
    const subfolder = found.value.folder && relative(found.value.folder);
    if (subfolder) listing.subfolders.push(subfolder);
    for (const [inner, source] of found.value.files) listing.entries.push([relative(inner), source]);
    if (found.value.files.length > 0) onFound(name, listing.entries.length);
  }
}
