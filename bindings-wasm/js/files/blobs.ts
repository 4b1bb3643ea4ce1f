// Reads Blobs. Each read, and each Blob that is joined, sliced or sent, costs a browser a trip to another process.
import type { IsolatedWorkers } from "../runtime/isolated.js";
import type { BlobOrder } from "../runtime/requests.js";
import { type Ranges, spansOf } from "./ranges.js";

/** Whole files that are smaller, and are asked for together, are read as one. */
const MOST_JOINED_BYTES = 4 << 20;

/** One read of a Blob of slices costs far less than a read of each. */
export async function readBlob(blob: Blob, ranges: Ranges): Promise<Uint8Array<ArrayBuffer>> {
  const slices = spansOf(ranges)[0].map(({ start, end }) => blob.slice(start, end));
  return new Uint8Array(await (slices.length > 1 ? new Blob(slices) : (slices[0] ?? blob)).arrayBuffer());
}

const numbers = new WeakMap<Blob, number>();
let lastNumber = 0;
let forgotten: number[] = [];
const registry = new FinalizationRegistry<[IsolatedWorkers, number]>(([reader, number]) => {
  if (forgotten.push(number) > 1) return;
  setTimeout(() => {
    // One that has died has forgotten them anyway.
    reader.ask(0, { kind: "read", blobs: [], forget: forgotten }).catch(() => undefined);
    forgotten = [];
  });
});

function readOn(reader: IsolatedWorkers, blobs: Blob[], ranges: number[] = []): Promise<Uint8Array> {
  const name = (blob: Blob): BlobOrder["blobs"][number] => {
    const known = numbers.get(blob);
    if (known !== undefined) return known;
    numbers.set(blob, (lastNumber += 1));
    registry.register(blob, [reader, lastNumber]);
    return [lastNumber, blob];
  };
  return reader.ask(0, { kind: "read", blobs: blobs.map(name), ranges, forget: [] }).catch((thrown: unknown) => {
    // An isolated worker that has taken a dead one's place knows none of them.
    for (const blob of blobs) numbers.delete(blob);
    throw thrown;
  });
}

const kept = new Map<number, Blob>();

/** The worker's side. */
export function readOrder({ blobs, ranges = [], forget }: BlobOrder): Promise<Uint8Array<ArrayBuffer>> {
  for (const number of forget) kept.delete(number);
  for (const entry of blobs) if (typeof entry !== "number") kept.set(...entry);
  const parts = blobs.map((entry) => (typeof entry === "number" ? kept.get(entry) : entry[1]));
  if (parts.includes(undefined)) throw new Error("the worker was never sent this file");
  return readBlob(parts.length === 1 ? (parts[0] as Blob) : new Blob(parts as Blob[]), ranges);
}

/** With a `reader`, the slicing is done off this thread. */
export function readRanges(blob: Blob, ranges: Ranges, reader: IsolatedWorkers | undefined): Promise<Uint8Array> {
  if (!reader || ranges.length <= 2) return readBlob(blob, ranges);
  // Read again here, a failure has the browser's own error for its cause.
  return readOn(reader, [blob], Array.from(ranges)).catch(() => readBlob(blob, ranges));
}

let joining:
  { blobs: Blob[]; bytes: number; reader: IsolatedWorkers | undefined; read: Promise<Uint8Array> } | undefined;

/** With a `reader`, the work is done off this thread. */
export async function readWhole(blob: Blob, reader: IsolatedWorkers | undefined): Promise<Uint8Array> {
  if (blob.size >= MOST_JOINED_BYTES) return readBlob(blob, []);
  if (!joining || joining.bytes > MOST_JOINED_BYTES || joining.reader !== reader) {
    const blobs: Blob[] = [];
    const read = Promise.resolve().then(() => {
      if (joining?.blobs === blobs) joining = undefined;
      return reader ? readOn(reader, blobs) : readBlob(new Blob(blobs), []);
    });
    joining = { blobs, bytes: 0, reader, read };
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
