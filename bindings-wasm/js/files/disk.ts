// Files on disk, in Node. None is kept open beyond a scan, so a dataset may have any number.
import type { Stats } from "node:fs";
import { node } from "../runtime/platform.js";
import { Limit } from "./limit.js";
import { type Ranges, spansOf } from "./ranges.js";
import { type Aids, CHANGED, LOCAL_GAP_BYTES, type Source } from "./source.js";

/**
 * A cached read takes a microsecond or two, and a trip through Node's thread pool twenty. So reads are synchronous
 * while they are small and prove quick.
 */
const MOST_SYNC_BYTES = 4 << 20;
const QUICK = { ms: 1, msPerRead: 0.02, bytesPerMs: 500_000 };
const SLOW_SPELL_MS = 1000;
let slowUntil = 0;
/** One slow read may only mean that this thread had to give up its core. */
let lastWasSlow = false;

const openFiles = new Limit(32);

export class DiskSource implements Source {
  readonly gapBytes = LOCAL_GAP_BYTES;
  readonly name: string;
  /** An absolute path, or a handle that stays the user's. */
  readonly #file: string | { fd: number };
  #stamp: string | undefined;
  /** Set during a scan. Opening the file for each of its reads would take longer than they do. */
  #scan: { fd?: number } | undefined;

  constructor(name: string, file: string | { fd: number }) {
    this.name = name;
    this.#file = file;
  }

  get path(): string {
    return typeof this.#file === "string" ? this.#file.replaceAll("\\", "/") : "";
  }

  async size(): Promise<number> {
    const [fs, file] = [node("node:fs"), this.#file];
    const stats = typeof file === "string" ? await fs.promises.stat(file) : fs.fstatSync(this.#descriptor(file));
    this.#stamp ??= stampOf(stats);
    return this.#check(stats);
  }

  read(ranges: Ranges, signal: AbortSignal | undefined, aids?: Aids): Uint8Array | Promise<Uint8Array> {
    let began = performance.now();
    const room = (bytes: number): Uint8Array => {
      const asked = performance.now();
      const place = aids?.room?.(bytes) ?? new Uint8Array(bytes);
      began += performance.now() - asked;
      return place;
    };
    const bytes = began > slowUntil ? this.#readAtOnce(ranges, room) : undefined;
    if (!bytes) return openFiles.run(signal, () => this.#readLater(ranges));
    const allowed = QUICK.ms + QUICK.msPerRead * ranges.length + bytes.length / QUICK.bytesPerMs;
    const isSlow = performance.now() - began > allowed;
    if (isSlow && lastWasSlow) slowUntil = performance.now() + SLOW_SPELL_MS;
    lastWasSlow = isSlow;
    return bytes;
  }

  scan(start: number, end: number, signal: AbortSignal | undefined, aids?: Aids): Uint8Array | Promise<Uint8Array> {
    this.#scan ??= {};
    return this.read([start, end], signal, aids);
  }

  endScan(): void {
    const fd = this.#scan?.fd;
    this.#scan = undefined;
    if (fd !== undefined) node("node:fs").closeSync(fd);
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

  #readAtOnce(ranges: Ranges, room: (bytes: number) => Uint8Array): Uint8Array | undefined {
    const [fs, file] = [node("node:fs"), this.#file];
    const kept = this.#scan ?? {};
    const fd =
      typeof file === "string" ? (kept.fd ??= fs.openSync(file, fs.constants.O_NONBLOCK)) : this.#descriptor(file);
    try {
      const size = this.#check(fs.fstatSync(fd));
      const [spans, total] = spansOf(ranges.length > 0 ? ranges : [0, size]);
      if (total > MOST_SYNC_BYTES) return undefined;
      const result = room(total);
      for (const { start, end, at } of spans) {
        // A short read is rare, and the other way deals with it.
        if (fs.readSync(fd, result, at, end - start, start) < end - start) return undefined;
      }
      return result;
    } finally {
      if (typeof file === "string" && !this.#scan) fs.closeSync(fd);
    }
  }

  async #readLater(ranges: Ranges): Promise<Uint8Array> {
    const [fs, file, { promisify }] = [node("node:fs"), this.#file, node("node:util")];
    const own = typeof file === "string" ? await fs.promises.open(file, fs.constants.O_NONBLOCK) : undefined;
    try {
      const fd = this.#descriptor(own ?? (file as { fd: number }));
      const size = this.#check(await promisify(fs.fstat)(fd));
      const [spans, total] = spansOf(ranges.length > 0 ? ranges : [0, size]);
      const [result, read] = [new Uint8Array(total), promisify(fs.read)];
      const reads = spans.map(async ({ start, end, at }) => {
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
