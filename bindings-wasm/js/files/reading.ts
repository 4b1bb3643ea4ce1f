// Runs one of the core's readers by bringing it the bytes that it asks for.
import * as check from "../checks.js";
import type { NativeDataset, NativeFiles, NativeOpening } from "../generated/native.js";
import type { Plain } from "../plain.js";
import { sharedController, unlessAborted } from "../runtime/aborting.js";
import type { Engine } from "../runtime/engine.js";
import { nextTurn, turnIsOver } from "../runtime/turns.js";
import { NETWORK_OPTIONS, type NetworkOptions } from "./endpoint.js";
import { type List, itemsOf } from "./lists.js";
import { Lookahead } from "./lookahead.js";
import { unreadable } from "./recognise.js";
import type { Source } from "./source.js";

export interface Progress {
  /** The file that is being read. */
  file: string;
  /** How far into it reading has come, in bytes. */
  loaded: number;
  /** Its size, where that is known. */
  total: number | undefined;
}

export interface ReadOptions extends NetworkOptions {
  /** Stops the opening, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

/** @internal */
export const READ_OPTIONS = { ...NETWORK_OPTIONS, signal: check.signal, onProgress: check.callable };

/** @internal Where some files come from: `null` for an archive, the count of a list's files, or a folder. */
export type Root = null | number | [name: string, fileCount: number, subfolders: string[]];

/** @internal A reader's files. */
export interface Gathered {
  sources: List<Source>;
  /** Their paths within a folder, in place of their own. */
  paths?: List<string>;
  /** What they stand for, as `Listing` in the core has it. */
  listing?: { fields?: string[]; counts?: number[]; isOnDemand?: boolean; values?: Plain[]; roots?: Root[] };
  /** The argument as a pipeline has it. */
  locations: Plain;
}

/** @internal Sets a reader to work. It is called once for each instance. */
export /** @internal */
type Reader = (engine: Engine, files: NativeFiles) => NativeOpening;

/** @internal Runs before the reader does, for each instance. */
export type Preparation = (engine: Engine, signal: AbortSignal | undefined) => Promise<unknown>;

/** A reader may reach the end of a file that is smaller than this only because it wants the header. */
const HEADER_BYTES = 16 << 10;

/** What the user's `onProgress` threw, on its way past the handling of read errors. */
class Interruption extends Error {}

let lastNumber = 0;

/** @internal Some files and their reader. After a crash, it reads them again for the next instance. */
export class Reading<T = NativeDataset> {
  readonly number = (lastNumber += 1);
  /** Never touched, so it takes no pages. It tells the garbage collector how much freeing this object would gain. */
  ballast: ArrayBuffer | undefined;
  readonly #reader: Reader;
  readonly #files: Omit<Gathered, "locations">;
  /** The files that the reader has looked at. Each must stay the same object, which remembers the version that was seen. */
  readonly #seen = new Map<number, Source>();
  readonly #prepare: Preparation | undefined;
  readonly #opened = new WeakMap<Engine, T>();
  readonly #openings = new WeakMap<Engine, Promise<void>>();

  constructor(files: Omit<Gathered, "locations">, reader: Reader, prepare?: Preparation) {
    this.#files = files;
    this.#prepare = prepare;
    this.#reader = reader;
  }

  /** What was read, once `open` has resolved for this instance. */
  on(engine: Engine): T | undefined {
    return this.#opened.get(engine);
  }

  open(engine: Engine, options: ReadOptions = {}): Promise<void> {
    const opening =
      this.#openings.get(engine) ??
      this.#read(engine, options).catch((thrown: unknown) => {
        this.#openings.delete(engine);
        throw thrown;
      });
    this.#openings.set(engine, opening);
    return unlessAborted(opening, options.signal);
  }

  source(file: number): Source | undefined {
    return this.#seen.get(file) ?? this.#files.sources.at(file);
  }

  async #read(engine: Engine, { signal, onProgress }: ReadOptions): Promise<void> {
    const { sources, paths, listing = {} } = this.#files;
    await this.#prepare?.(engine, signal);
    const opening = engine.call((native) => {
      const names = new native.NativeNames();
      let gapBytes = 0;
      for (let file = 0; file < sources.length; file++) {
        const source = sources.at(file) as Source;
        names.push(source.name, paths?.at(file) ?? source.path);
        gapBytes = Math.max(gapBytes, source.gapBytes);
      }
      const files = new native.NativeFiles(this.number, names, gapBytes);
      const { fields = [], counts = [], isOnDemand = false, values = [], roots = [] } = listing;
      return this.#reader(engine, files.withListing(fields, counts, isOnDemand, values, roots));
    });
    // It ends the requests that are still out when the opening is over, for whatever reason.
    const requests = sharedController();
    const abort = (): void => requests.abort(signal?.reason);
    signal?.addEventListener("abort", abort);
    const lookahead = new Lookahead(sources, requests.signal);
    const readByRange = new Set<Source>();
    let [current, knownSize, size, bytes, read]: [Source?, number?, number?, Uint8Array?, number?] = [];
    // The reader copies each read's bytes before it asks for more, so one buffer serves them all.
    let scratch = new Uint8Array();
    const room = (length: number): Uint8Array =>
      (scratch.length < length ? (scratch = new Uint8Array(length)) : scratch).subarray(0, length);
    const report = (loaded: number, total?: number): void => {
      try {
        onProgress?.({ file: (current as Source).name, loaded, total });
      } catch (cause) {
        throw new Interruption("", { cause });
      }
    };
    try {
      for (;;) {
        signal?.throwIfAborted();
        const want = engine.call(() => opening.resume(size, bytes));
        if (!Array.isArray(want)) {
          this.#opened.set(engine, want as T);
          this.ballast = new ArrayBuffer(Math.min(read ?? 0, 1 << 30));
          return;
        }
        if (turnIsOver()) await nextTurn();
        const [file, start, end] = want as [file?: number, startOrWillScan?: number | boolean, end?: number];
        size = bytes = undefined;
        if (file === undefined) continue;
        const source = this.source(file) as Source;
        if (source !== current) {
          current?.endScan?.();
          this.#seen.set(file, source);
          knownSize = undefined;
        }
        current = source;
        try {
          if (start === false) readByRange.add(source);
          // Each read finds out by itself whether the file has changed.
          if (knownSize === undefined || typeof start !== "number") {
            if (readByRange.has(source)) await source.openAhead?.(requests.signal);
            else lookahead.openAll();
            knownSize = await source.size(requests.signal, report);
          }
          size = knownSize;
          if (typeof start !== "number" || end === undefined) continue;
          const scanned = readByRange.has(source) ? undefined : source.scan?.(start, end, requests.signal, { room });
          bytes = await (scanned ?? source.read([start, end], requests.signal, { room }));
          if (scanned && end === size && end > HEADER_BYTES) lookahead.fetchAfter(file);
          read = (read ?? 0) + bytes.length;
          report(end, size);
        } catch (cause) {
          signal?.throwIfAborted();
          throw cause instanceof Interruption ? cause.cause : unreadable(source, cause);
        }
      }
    } finally {
      signal?.removeEventListener("abort", abort);
      requests.abort();
      current?.endScan?.();
      for (const source of itemsOf(sources)) source.endOpening?.();
      engine.tidy(() => opening.free());
    }
  }
}
