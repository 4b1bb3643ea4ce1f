// Files on disk, in Node. None is kept open, so a dataset may have any number.
import type { Stats } from "node:fs";
import { node } from "../runtime/platform.js";
import { Limit } from "./limit.js";
import { type Ranges, piecesOf } from "./ranges.js";
import { CHANGED, LOCAL_GAP_BYTES, type Source } from "./source.js";

/**
 * A cached read takes a microsecond or two, and a trip through Node's thread pool twenty. So reads are synchronous
 * while they are small and prove quick.
 */
const MOST_SYNC_BYTES = 4 << 20;
const QUICK = { ms: 1, msPerRead: 0.02, bytesPerMs: 500_000 };
const SLOW_SPELL_MS = 1000;
let slowUntil = 0;

const openFiles = new Limit(32);
let scratch = new Uint8Array();

export class DiskSource implements Source {
  readonly gapBytes = LOCAL_GAP_BYTES;
  readonly name: string;
  /** An absolute path, or a handle that stays the user's. */
  readonly #file: string | { fd: number };
  #stamp: string | undefined;

  constructor(name: string, file: string | { fd: number }) {
    this.name = name;
    this.#file = file;
  }

  async size(): Promise<number> {
    const [fs, file] = [node("node:fs"), this.#file];
    const stats = typeof file === "string" ? await fs.promises.stat(file) : fs.fstatSync(this.#descriptor(file));
    this.#stamp ??= stampOf(stats);
    return this.#check(stats);
  }

  read(ranges: Ranges, signal: AbortSignal | undefined): Uint8Array | Promise<Uint8Array> {
    const began = performance.now();
    const bytes = began > slowUntil ? this.#readAtOnce(ranges) : undefined;
    if (!bytes) return openFiles.run(signal, () => this.#readLater(ranges));
    const allowed = QUICK.ms + QUICK.msPerRead * ranges.length + bytes.length / QUICK.bytesPerMs;
    if (performance.now() - began > allowed) slowUntil = performance.now() + SLOW_SPELL_MS;
    return bytes;
  }

  #descriptor({ fd }: { fd: number }): number {
    if (fd < 0) throw new Error("its handle is closed: keep it open while the dataset is in use");
    return fd;
  }

  #check(stats: Stats): number {
    if (!stats.isFile()) throw new Error(stats.isDirectory() ? "it is a folder, not a file" : "it is no regular file");
    if (this.#stamp !== undefined && this.#stamp !== stampOf(stats)) throw new Error(CHANGED);
    return stats.size;
  }

  #readAtOnce(ranges: Ranges): Uint8Array | undefined {
    const [fs, file] = [node("node:fs"), this.#file];
    const fd = typeof file === "string" ? fs.openSync(file, fs.constants.O_NONBLOCK) : this.#descriptor(file);
    try {
      const size = this.#check(fs.fstatSync(fd));
      const [pieces, total] = piecesOf(ranges.length > 0 ? ranges : [0, size]);
      if (total > MOST_SYNC_BYTES) return undefined;
      if (scratch.length < total) scratch = new Uint8Array(MOST_SYNC_BYTES);
      for (const { start, end, at } of pieces) {
        // A short read is rare, and the other way deals with it.
        if (fs.readSync(fd, scratch, at, end - start, start) < end - start) return undefined;
      }
      return scratch.subarray(0, total);
    } finally {
      if (typeof file === "string") fs.closeSync(fd);
    }
  }

  async #readLater(ranges: Ranges): Promise<Uint8Array> {
    const [fs, file, { promisify }] = [node("node:fs"), this.#file, node("node:util")];
    const own = typeof file === "string" ? await fs.promises.open(file, fs.constants.O_NONBLOCK) : undefined;
    try {
      const fd = this.#descriptor(own ?? (file as { fd: number }));
      const size = this.#check(await promisify(fs.fstat)(fd));
      const [pieces, total] = piecesOf(ranges.length > 0 ? ranges : [0, size]);
      const [result, read] = [new Uint8Array(total), promisify(fs.read)];
      const reads = pieces.map(async ({ start, end, at }) => {
        while (start < end) {
          const { bytesRead } = await read(fd, result, at, Math.min(end - start, 1 << 30), start);
          if (bytesRead === 0) throw new Error(CHANGED);
          [start, at] = [start + bytesRead, at + bytesRead];
        }
      });
      // The descriptor must outlast every read.
      await Promise.allSettled(reads);
      await Promise.all(reads);
      return result;
    } finally {
      await own?.close();
    }
  }
}

function stampOf({ ino, size, mtimeMs }: Stats): string {
  return [ino, size, mtimeMs].join();
}
