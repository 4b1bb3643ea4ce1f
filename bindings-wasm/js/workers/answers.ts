// An isolated worker's side of its requests.
import { classesOf, isPromise } from "../checks.js";
import type { IndexedSource } from "../contracts.js";
import { BatchlineError, messageOf } from "../errors.js";
import { readOrder } from "../files/blobs.js";
import type { NativeReplica } from "../generated/native.js";
import { carryOut } from "../runtime/copies.js";
import { Engine } from "../runtime/engine.js";
import { buildModule } from "../runtime/modules.js";
import { builtin } from "../runtime/platform.js";
import type { Answers, Failed, ModuleRow, ModuleSample, Reply, Request } from "../runtime/requests.js";
import { copyOpaque, randomOf, takeSample } from "../runtime/samples.js";
import { SampleWriter } from "../runtime/writing.js";
import { Backlog } from "./backlog.js";

const PAGE_BYTES = 4096;

let build: Engine["build"];
let engine: Engine | undefined;
let source: Promise<IndexedSource<unknown>> | undefined;

const replicas = new Map<number, NativeReplica>();

const instance = (): Engine => (engine ??= new Engine(build));
const backlog = new Backlog(instance);

function replicaOf(id: number): NativeReplica {
  const replica = replicas.get(id);
  if (replica) return replica;
  throw new BatchlineError("CRASHED", "a worker could not make its copy of the dataset's steps");
}

function describe(thrown: unknown): Failed {
  const own = thrown instanceof BatchlineError;
  const failed = { code: own ? thrown.code : undefined, message: messageOf(thrown) };
  try {
    return { ...failed, cause: structuredClone(own ? thrown.cause : thrown) };
  } catch {
    return failed;
  }
}

async function get({
  replica,
  stageIndex,
  isCached,
  stages,
  seed,
  epoch,
  rows,
}: Request & { kind: "get" }): Promise<Answers["get"]> {
  const [dataset, began] = [(await source) as IndexedSource<unknown>, performance.now()];
  const finish = (sample: unknown, position: number, pass: number): unknown => {
    // The dataset may reuse its arrays in the next call, and a view would be sent with all of its buffer.
    if (!stages) return copyOpaque(sample);
    const own = instance();
    const writer = new SampleWriter(own, () => own.builder);
    own.call(() => own.builder.clear());
    writer.write(sample, stages.needs);
    writer.flush();
    own.call(() => replicaOf(replica).apply(stages.branch, stages.at, own.builder, seed, pass, position));
    return takeSample(own);
  };
  // The worker itself is stopped when its loader closes.
  const { signal } = new AbortController();
  const row = async ([index, position, pass]: ModuleRow): Promise<ModuleSample> => {
    const random = randomOf(instance, isCached ? undefined : [seed, pass, position, stageIndex]);
    try {
      const given = dataset.get(index, { epoch, index, random, signal });
      return { sample: finish(isPromise(given) ? await given : given, position, pass) };
    } catch (thrown) {
      return { failed: describe(thrown) };
    }
  };
  const samples = await Promise.all(rows.map(row));
  engine?.sweep();
  return { samples, tookMs: performance.now() - began };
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
      return [await source?.then((own) => ({ length: own.length, classes: classesOf(own) })), []];
    case "describe": {
      const { description, forget = -1 } = request;
      const forgotten = replicas.get(forget);
      replicas.delete(forget);
      // Requests that came earlier still need it.
      const freed = forgotten && backlog.add(forget, () => instance().tidy(() => forgotten.free()));
      instance().call((native) => replicas.set(description.id, new native.NativeReplica(description.bytes)));
      await freed;
      return [undefined, []];
    }
    case "prefer":
      backlog.prefer(request.replicas, request.isHeld);
      return [undefined, []];
    case "compute": {
      const [replica, { external }] = [replicaOf(request.replica), request];
      const put = (field: number, row: number, values: Uint8Array): void => {
        new Uint8Array(external[field] as ArrayBuffer, row * values.length).set(values);
      };
      return backlog.add(request.replica, () => {
        const began = performance.now();
        const bytes = instance().call(() => replica.answer(request.bytes, { put }));
        const spent = request.bytes.buffer;
        return [{ bytes, external, spent, tookMs: performance.now() - began }, [bytes.buffer, spent, ...external]];
      });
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
function sendable(row: ModuleSample): ModuleSample {
  try {
    return structuredClone(row);
  } catch (thrown) {
    return { failed: describe(thrown) };
  }
}

export async function serve(request: Request & { id: number }, port: MessagePort): Promise<void> {
  const { id } = request;
  try {
    const [result, transfer] = await answer(request);
    try {
      port.postMessage({ id, answer: result } satisfies Reply, transfer);
    } catch (thrown) {
      if (request.kind !== "get") throw thrown;
      const { samples, tookMs } = result as Answers["get"];
      port.postMessage({ id, answer: { samples: samples.map(sendable), tookMs } } satisfies Reply);
    }
  } catch (thrown) {
    port.postMessage({ id, failed: describe(thrown) } satisfies Reply);
  }
  if (engine?.isPoisoned) port.postMessage({ crash: "its WebAssembly crashed" } satisfies Reply);
}
