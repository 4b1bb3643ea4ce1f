// A helper's side of its requests.
import type { IndexedSource } from "../data/types.js";
import { BatchlineError, type ErrorCode, messageOf } from "../errors.js";
import { type BlobOrder, readOrder } from "../files/blobs.js";
import { type Copy, carryOut } from "./copies.js";
import { Engine } from "./engine.js";
import { type ModuleRecipe, buildModule } from "./modules.js";
import { builtin } from "./platform.js";
import { copyOpaque } from "./samples.js";
import { type PlainTransform, applyTransform, buildTransform } from "./transforms.js";

export type Request =
  | { kind: "setUp"; build: Engine["build"]; module?: ModuleRecipe }
  /** The fields that are finished here are written into `piece`. */
  | { kind: "parcel"; bytes: Uint8Array<ArrayBuffer>; piece: ArrayBuffer[] }
  /** `buffers` are those that were transferred, and go back. */
  | { kind: "copy"; copies: Copy[]; buffers: ArrayBuffer[] }
  /** Fresh buffers whose pages have been touched. */
  | { kind: "allocate"; bytes: number; count: number }
  | ({ kind: "read" } & BlobOrder)
  /** Each row is its index, then its seed, epoch and position. Each transform comes with its place. */
  | { kind: "get"; rows: number[][]; transforms: [number, PlainTransform][] };

/** With a code it is batchline's own error, and else the user's. */
export interface Failed {
  code?: ErrorCode;
  message: string;
  cause?: unknown;
}

export interface Answers {
  /** The length of the module's dataset. */
  setUp: number | undefined;
  /** `spent` is the parcel's own buffer. */
  parcel: { bytes: Uint8Array; piece: ArrayBuffer[]; spent: ArrayBuffer; tookMs: number };
  copy: ArrayBuffer[];
  allocate: ArrayBuffer[];
  read: Uint8Array;
  get: ({ sample: unknown } | { failed: Failed })[];
}

export type Reply = { id: number; answer: unknown } | { id: number; failed: Failed } | { crash: string };

const PAGE_BYTES = 4096;

let build: Engine["build"];
let engine: Engine | undefined;
let source: Promise<IndexedSource<unknown>> | undefined;

const instance = (): Engine => (engine ??= new Engine(build));

function describe(thrown: unknown): Failed {
  const own = thrown instanceof BatchlineError;
  const failed = { code: own ? thrown.code : undefined, message: messageOf(thrown) };
  try {
    return { ...failed, cause: structuredClone(own ? thrown.cause : thrown) };
  } catch {
    return failed;
  }
}

async function get({ rows, transforms }: Request & { kind: "get" }): Promise<Answers["get"]> {
  const dataset = (await source) as IndexedSource<unknown>;
  const built = transforms.map(
    ([place, plain]) => [place, plain.names, instance().call((native) => buildTransform(native, plain))] as const,
  );
  const finish = (given: unknown, stream: number[]): unknown =>
    built.reduce(
      (sample, [place, names, transform]) => applyTransform(instance(), transform, names, sample, [...stream, place]),
      given,
    );
  // The helper itself is stopped when its loader closes.
  const { signal } = new AbortController();
  const row = async ([index, ...stream]: number[]): Promise<Answers["get"][number]> => {
    let draws = 0;
    const random = (): number => instance().call((native) => native.draw([...stream, 0], draws++));
    try {
      const given = dataset.get(index as number, { epoch: stream[1] as number, random, signal });
      // The dataset may reuse its arrays in the next call, and a view would be sent with all of its buffer.
      return { sample: copyOpaque(finish(given instanceof Promise ? await given : given, stream)) };
    } catch (thrown) {
      return { failed: describe(thrown) };
    }
  };
  return Promise.all(rows.map(row));
}

/** A worker that was started from a Blob has no address that a module's `fetch("/data.json")` could start from. */
function resolveFetchesAgainst(base: string): void {
  const original = globalThis.fetch;
  globalThis.fetch = (input, init) => original(typeof input === "string" ? new URL(input, base) : input, init);
}

async function answer(request: Request): Promise<[Answers[keyof Answers], Transferable[]]> {
  switch (request.kind) {
    case "setUp":
      build = request.build;
      if (request.module && !builtin && location.protocol === "blob:") resolveFetchesAgainst(request.module.url);
      source = request.module && buildModule(request.module);
      return [(await source)?.length, []];
    case "parcel": {
      const [began, { piece }] = [performance.now(), request];
      const put = (field: number, row: number, values: Uint8Array): void => {
        new Uint8Array(piece[field] as ArrayBuffer, row * values.length).set(values);
      };
      const bytes = instance().call((native) => native.answer(request.bytes, { put }));
      const spent = request.bytes.buffer;
      return [{ bytes, piece, spent, tookMs: performance.now() - began }, [bytes.buffer, spent, ...piece]];
    }
    case "copy":
      request.copies.forEach(carryOut);
      return [request.buffers, request.buffers];
    case "allocate": {
      const buffers = Array.from({ length: request.count }, () => {
        const bytes = new Uint8Array(request.bytes);
        for (let at = 0; at < bytes.length; at += PAGE_BYTES) bytes[at] = 1;
        return bytes.buffer;
      });
      return [buffers, buffers];
    }
    case "read": {
      const bytes = await readOrder(request);
      return [bytes, [bytes.buffer]];
    }
    case "get":
      return [await get(request), []];
  }
}

/** A sample that cannot be sent fails alone. */
function sendable(row: Answers["get"][number]): Answers["get"][number] {
  try {
    return structuredClone(row);
  } catch (thrown) {
    return { failed: describe(thrown) };
  }
}

export async function help(request: Request & { id: number }, port: MessagePort): Promise<void> {
  const { id } = request;
  try {
    const [result, transfer] = await answer(request);
    try {
      port.postMessage({ id, answer: result } satisfies Reply, transfer);
    } catch (thrown) {
      if (request.kind !== "get") throw thrown;
      port.postMessage({ id, answer: (result as Answers["get"]).map(sendable) } satisfies Reply);
    }
  } catch (thrown) {
    port.postMessage({ id, failed: describe(thrown) } satisfies Reply);
  }
  if (engine?.isPoisoned) port.postMessage({ crash: "its WebAssembly crashed" } satisfies Reply);
}
