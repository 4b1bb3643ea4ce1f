// What every kind of file can do, and the two kinds that need no system: bytes and Blobs.

/** Each range's start and end, in turn. With none, it means the whole file. */
export type Ranges = ArrayLike<number>;

export interface Source {
  /** What errors call it. */
  readonly name: string;
  /** Ranges that lie at most this far apart are cheaper to read as one. */
  readonly gapBytes: number;
  /** Later reads by range fail if they can tell that the file has changed since. */
  size(signal: AbortSignal | undefined, onDownload?: (loaded: number, total?: number) => void): Promise<number>;
  /** The ranges' bytes, one after another. A result that is no promise lasts only until the next read. */
  read(ranges: Ranges, signal: AbortSignal | undefined): Uint8Array | Promise<Uint8Array>;
  /** As `read`, where the next call is likely to go on from here, until `endScan`. */
  scan?(start: number, end: number, signal: AbortSignal | undefined): Promise<Uint8Array>;
  endScan?(): void;
}

export const CHANGED = "the file has changed since it was opened";
/** Copying this much costs about as much as another call. */
export const LOCAL_GAP_BYTES = 4096;

export interface Piece {
  start: number;
  end: number;
  /** Where it goes in the result. */
  at: number;
}

/** The ranges, and their total length. */
export function piecesOf(ranges: Ranges): [Piece[], number] {
  const pieces: Piece[] = [];
  let at = 0;
  for (let next = 0; next < ranges.length; next += 2) {
    const [start, end] = [ranges[next] as number, ranges[next + 1] as number];
    pieces.push({ start, end, at });
    at += end - start;
  }
  return [pieces, at];
}

export class BytesSource implements Source {
  readonly gapBytes = 0;
  readonly name: string;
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
    const [pieces, total] = piecesOf(ranges);
    const result = new Uint8Array(total);
    for (const { start, end, at } of pieces) result.set(this.#bytes.subarray(start, end), at);
    return result;
  }
}

/** One read of a Blob of slices costs far less than a read of each. */
export async function readBlob(blob: Blob, ranges: Ranges): Promise<Uint8Array> {
  const slices = piecesOf(ranges)[0].map(({ start, end }) => blob.slice(start, end));
  return new Uint8Array(await (slices.length > 1 ? new Blob(slices) : (slices[0] ?? blob)).arrayBuffer());
}

const MOST_JOINED_BYTES = 4 << 20;

let joining: { blobs: Blob[]; bytes: number; read: Promise<Uint8Array> } | undefined;

/** Whole files that are asked for together are read as one, for the same reason. */
async function readWithOthers(blob: Blob): Promise<Uint8Array> {
  if (!joining || joining.bytes > MOST_JOINED_BYTES) {
    const blobs: Blob[] = [];
    const read = Promise.resolve().then(() => {
      if (joining?.blobs === blobs) joining = undefined;
      return readBlob(new Blob(blobs), []);
    });
    joining = { blobs, bytes: 0, read };
  }
  const { blobs, bytes: start, read } = joining;
  blobs.push(blob);
  joining.bytes += blob.size;
  // On its own, each tells whether it is the one at fault.
  return read.then(
    (bytes) => bytes.subarray(start, start + blob.size),
    () => readBlob(blob, []),
  );
}

/** The platform itself refuses to read a `File` that has changed on disk. */
export class BlobSource implements Source {
  readonly gapBytes = 8 * LOCAL_GAP_BYTES;
  readonly name: string;
  readonly #get: () => Blob | Promise<Blob>;
  #opened: Blob | undefined;

  constructor(name: string, get: () => Blob | Promise<Blob>) {
    this.name = name;
    this.#get = get;
  }

  async size(): Promise<number> {
    return (this.#opened ??= await this.#get()).size;
  }

  async read(ranges: Ranges): Promise<Uint8Array> {
    const blob = this.#opened ?? (await this.#get());
    return ranges.length === 0 && blob.size < MOST_JOINED_BYTES ? readWithOthers(blob) : readBlob(blob, ranges);
  }
}
