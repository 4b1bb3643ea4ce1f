// Writes the user's samples into an instance's memory, and hands any number of them to the core in one call.
import { isRecord, refuse } from "../checks.js";
import { BatchlineError } from "../errors.js";
import { DTYPES, type DType, type TypedArray, bytesOf, dtypeOfArray, toTensor } from "../tensor.js";
import type { Engine } from "./engine.js";
import { CARRIED, type Needs, TEXT, WHOLE, copyOpaque } from "./samples.js";

/** The core's side of a writer: see `Written` in written.rs, which also says what the words mean. */
export interface Target {
  room(bytes: number): number;
  put(words: Uint32Array, strings: string[]): void;
}

/** One of the core's buffers. */
interface Room {
  readonly number: number;
  readonly address: number;
  readonly bytes: number;
  used: number;
}

/** Small values share buffers, each of which is larger than the one before, up to the last size. */
const SHARED_BYTES = { first: 256, growth: 4, last: 64 << 10 };
/** From this size on a value gets a buffer of its own, which the core can keep in place of a copy. */
const OWN_BYTES = 16 << 10;
/** Each value begins at a multiple of the widest element's size. */
const ALIGNMENT = 8;
const MOST_BYTES = 2 ** 32 - 1;

const CODES = Object.fromEntries(DTYPES.map((dtype, code) => [dtype, code])) as Record<DType, number>;

const NO_WORDS = new Uint32Array();
/** Making an array for the words costs more than a few samples do, so one goes from writer to writer. */
let spareWords = NO_WORDS;

/** What a value's arrays and strings count for against `memoryLimit`. */
function weigh(value: unknown, depth = 2): number {
  if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return value.byteLength;
  if (typeof value === "string" || Array.isArray(value)) return value.length * (typeof value === "string" ? 1 : 8);
  if (depth === 0 || !isRecord(value)) return 8;
  return Object.values(value).reduce((sum: number, inner) => sum + weigh(inner, depth - 1), 0);
}

/** Copies `data`, whose elements are of this type, to `address` in the instance's memory. */
export function copyInto(engine: Engine, address: number, dtype: DType, data: TypedArray): void {
  const bytes = data.byteLength;
  if (bytes === 0) return;
  // The heap has a Float16Array's type only as bits. Any other is not asked for its buffer, which a small one lacks until then.
  if (dtype === "float16") return engine.bytes(address, bytes).set(bytesOf(data));
  const heap = engine.heap(address + bytes)[dtype];
  heap.set(data as never, address / heap.BYTES_PER_ELEMENT);
}

/** A sample is copied as it is written, so the user's code may reuse its arrays at once. */
export class SampleWriter {
  readonly #engine: Engine;
  /** Gives nothing once the samples are no longer wanted. */
  readonly #target: () => Target | undefined;
  #words = NO_WORDS;
  #length = 0;
  #strings: string[] = [];
  /** The place among the strings of each field's name in the sample before, which is nearly always the same. */
  #names: number[] = [];
  /** Values get their handles only as the core takes them, so that none is kept for a sample that never gets there. */
  #carried: { word: number; value: unknown }[] = [];
  #buffers = 0;
  /** The buffer that small values go into. */
  #shared: Room | undefined;

  constructor(engine: Engine, target: () => Target | undefined) {
    this.#engine = engine;
    this.#target = target;
  }

  /** Adds a sample in the form that the core `needs`, for the follower `next` of a task's `row`. If it throws, it adds none. */
  write(sample: unknown, needs: Needs, row = 0, next = 0): void {
    const length = this.#length;
    const carried = this.#carried.length;
    try {
      this.#push(row);
      this.#push(next);
      if (needs === "nothing") {
        this.#push(WHOLE);
        return this.#carry(sample, weigh(sample));
      }
      const names = isRecord(sample) ? Object.keys(sample) : [];
      if (names.length === 0) {
        refuse("the sample", sample, "an object of numbers, typed arrays, tensors or strings", "INVALID_DATA");
      }
      this.#push(names.length);
      for (let at = 0; at < names.length; at++) {
        const name = names[at] as string;
        const value = (sample as Record<string, unknown>)[name];
        this.#push(this.#name(name, at));
        if (needs === "everything" || needs.includes(name)) {
          this.#value(value, name);
        } else {
          this.#push(CARRIED);
          // The user's code may reuse its arrays before a carried value reaches the next function, so that is a copy too.
          this.#carry(copyOpaque(value), weigh(value));
        }
      }
    } catch (thrown) {
      [this.#length, this.#carried.length] = [length, carried];
      throw thrown;
    }
  }

  /** Hands the core the samples that have been written. */
  flush(): void {
    const target = this.#length > 0 && this.#target();
    if (!target) return;
    const [engine, words, strings] = [this.#engine, this.#words.subarray(0, this.#length), this.#strings];
    for (const { word, value } of this.#carried) words[word] = engine.hold(value);
    [spareWords, this.#words, this.#length] = [this.#words, NO_WORDS, 0];
    [this.#strings, this.#names, this.#carried, this.#buffers] = [[], [], [], 0];
    this.#shared = undefined;
    engine.call(() => target.put(words, strings));
  }

  #push(word: number): void {
    if (this.#length === this.#words.length) this.#grow();
    this.#words[this.#length++] = word;
  }

  #grow(): void {
    const words = spareWords.length > this.#length ? spareWords : new Uint32Array(2 * this.#length + 256);
    words.set(this.#words);
    [this.#words, spareWords] = [words, NO_WORDS];
  }

  #name(name: string, at: number): number {
    const known = this.#names[at];
    if (known !== undefined && this.#strings[known] === name) return known;
    return (this.#names[at] = this.#strings.push(name) - 1);
  }

  #carry(value: unknown, bytes: number): void {
    this.#carried.push({ word: this.#length, value });
    this.#push(0);
    this.#push(Math.min(bytes, MOST_BYTES));
  }

  #value(value: unknown, name: string): void {
    switch (typeof value) {
      case "number": {
        const address = this.#scalar(CODES.float64);
        this.#engine.heap(address).float64[address / 8] = value;
        return;
      }
      case "boolean": {
        const address = this.#scalar(CODES.bool);
        this.#engine.heap(address).bool[address] = Number(value);
        return;
      }
      case "bigint": {
        if (BigInt.asIntN(64, value) !== value) refuse(`"${name}"`, value, "a number that int64 holds", "INVALID_DATA");
        const address = this.#scalar(CODES.int64);
        this.#engine.heap(address).int64[address / 8] = value;
        return;
      }
      case "string":
        this.#push(TEXT);
        return this.#push(this.#strings.push(value) - 1);
    }
    const ownType = dtypeOfArray(value);
    if (ownType) {
      this.#array(ownType, value as TypedArray);
      this.#push(1);
      this.#push((value as TypedArray).length);
    } else {
      const { dtype, data, shape } = toTensor(value, `"${name}"`);
      this.#array(dtype, data);
      this.#push(shape.length);
      for (const axis of shape) this.#push(axis);
    }
  }

  /** Gives the address to write the number to. */
  #scalar(code: number): number {
    const address = this.#place(code, ALIGNMENT);
    this.#push(0);
    return address;
  }

  #array(dtype: DType, data: TypedArray): void {
    copyInto(this.#engine, this.#place(CODES[dtype], data.byteLength), dtype, data);
  }

  /** Finds room for a field's numbers, adds the words that say where it is, and gives its address. */
  #place(code: number, bytes: number): number {
    // A getter of the sample's may have closed the loader, which has then freed the buffers.
    if (!this.#target()) throw new BatchlineError("CLOSED", "the loader is closed");
    const buffer = bytes >= OWN_BYTES ? this.#add(bytes) : this.#sharedFor(bytes);
    const start = buffer.used;
    this.#push(code);
    this.#push(buffer.number);
    this.#push(start);
    buffer.used = start + ALIGNMENT * Math.ceil(bytes / ALIGNMENT);
    return buffer.address + start;
  }

  #sharedFor(bytes: number): Room {
    const shared = this.#shared;
    if (shared && shared.used + bytes <= shared.bytes) return shared;
    const { first, growth, last } = SHARED_BYTES;
    return (this.#shared = this.#add(Math.max(first, bytes, Math.min(growth * (shared?.bytes ?? 0), last))));
  }

  #add(bytes: number): Room {
    const address = this.#engine.call(() => (this.#target() as Target).room(Math.min(bytes, MOST_BYTES)));
    return { number: this.#buffers++, address, bytes, used: 0 };
  }
}
