// What every kind of file can do, and the two kinds that need no system: bytes and Blobs.
import type { IsolatedWorkers } from "../runtime/isolated.js";
import { readRanges, readWhole } from "./blobs.js";
import { type Ranges, spansOf } from "./ranges.js";

/** What a loader lends to a read. */
export interface Aids {
  /** Reads off this thread. */
  reader?: IsolatedWorkers;
  /** The place where the bytes are wanted. It may be written only until `read` returns. */
  room?: (bytes: number) => Uint8Array | undefined;
}

/** Takes a range's bytes as they come. */
export interface Sink {
  readonly length: number;
  set(bytes: Uint8Array, at: number): void;
}

export interface Source {
  /** What errors call it. */
  readonly name: string;
  /** Where it lies, with `/` between folders, for classes and checkpoints. It is empty if the file has no name. */
  readonly path: string;
  /** Ranges that lie at most this far apart are cheaper to read as one. */
  readonly gapBytes: number;
  /** Later reads by range fail if they can tell that the file has changed since. */
  size(signal: AbortSignal | undefined, onDownload?: (loaded: number, total?: number) => void): Promise<number>;
  /** As `size`, for a stream: it leaves no connection open, and keeps no failure. */
  sizeAlone?(signal: AbortSignal): Promise<number>;
  /** Lets go of a copy of the whole file, unless `position` is given and lies before the end. It says whether it has. */
  release?(position?: number): boolean;
  /** The ranges' bytes, one after another. */
  read(ranges: Ranges, signal: AbortSignal | undefined, aids?: Aids): Uint8Array | Promise<Uint8Array>;
  /** As `read` for one range. It allocates nothing, so a stream of any size leaves no garbage of its own. */
  readInto?(target: Sink, start: number, signal: AbortSignal): Promise<void>;
  /** As `read`, where the next call is likely to go on from here, until `endScan`. */
  scan?(start: number, end: number, signal: AbortSignal | undefined, aids?: Aids): Uint8Array | Promise<Uint8Array>;
  endScan?(): void;
  /** Learns the size and the first bytes before they are asked for. A failure is kept for `size` to report. */
  openAhead?(signal: AbortSignal): Promise<void>;
  /** Begins to fetch the whole file for a coming scan, if it has at most `mostBytes`. Gives the bytes that it fetches. */
  scanAhead?(mostBytes: number, signal: AbortSignal): number | undefined;
  /** Lets go of all that it has kept for the opening. */
  endOpening?(): void;
}

export const CHANGED = "the file has changed since it was opened";
/** Copying this much costs about as much as another call. */
export const LOCAL_GAP_BYTES = 4096;

export class BytesSource implements Source {
  readonly gapBytes = 0;
  readonly name: string;
  readonly path = "";
  readonly #bytes: Uint8Array;
  readonly #size: number;

  constructor(name: string, bytes: Uint8Array) {
    this.name = name;
    this.#bytes = bytes;
    this.#size = bytes.length;
  }

  size(): Promise<number> {
    return Promise.resolve(this.#size);
  }

  read(ranges: Ranges): Uint8Array {
    if (this.#bytes.length !== this.#size) throw new Error("its buffer was transferred or resized after it was opened");
    if (ranges.length <= 2) return this.#bytes.subarray(ranges[0], ranges[1]);
    const [spans, total] = spansOf(ranges);
    const result = new Uint8Array(total);
    for (const { start, end, at } of spans) result.set(this.#bytes.subarray(start, end), at);
    return result;
  }
}

/** The platform itself refuses to read a `File` that has changed on disk. */
export class BlobSource implements Source {
  readonly gapBytes = 8 * LOCAL_GAP_BYTES;
  readonly name: string;
  readonly path: string;
  readonly #get: () => Blob | Promise<Blob>;
  #opened: Blob | undefined;

  constructor(name: string, path: string, get: () => Blob | Promise<Blob>) {
    this.name = name;
    this.path = path;
    this.#get = get;
  }

  async size(): Promise<number> {
    return (this.#opened ??= await this.#get()).size;
  }

  async read(ranges: Ranges, _signal: unknown, aids?: Aids): Promise<Uint8Array> {
    const blob = this.#opened ?? (await this.#get());
    return ranges.length === 0 ? readWhole(blob, aids?.reader) : readRanges(blob, ranges, aids?.reader);
  }
}
