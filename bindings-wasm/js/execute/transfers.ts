// The tasks that run none of the user's closures: fetching bytes, and sending requests to isolated workers.
import { BatchlineError, messageOf } from "../errors.js";
import type { Reading } from "../files/reading.js";
import { reasonOf } from "../files/recognise.js";
import type { Source } from "../files/source.js";
import type { NativeTask } from "../generated/native.js";
import type { Engine } from "../runtime/engine.js";
import { sharedWorkersOf } from "../runtime/instances.js";
import type { IsolatedWorkers } from "../runtime/isolated.js";
import type { Description, Failed, ModuleRow, ModuleSample } from "../runtime/requests.js";
import { type Needs, refusal } from "../runtime/samples.js";
import { type Branch, type UserCode, codeAt } from "./branches.js";
import type { BufferPool } from "./buffer-pool.js";

export interface Supplies {
  readonly engine: Engine;
  /** For its isolated workers. */
  readonly description: Description;
  /** Set in a page that may start workers. */
  readonly reader: IsolatedWorkers | undefined;
  readonly bufferPool: BufferPool;
  readonly readings: ReadonlyMap<number, Reading>;
  /** The files that a stream is in the middle of. */
  readonly streamed: Set<Source>;
}

/** Calls into a task, unless it has been abandoned. */
type Use = <T>(body: (native: NativeTask) => T) => T | undefined;

/** With no `purpose`, it is for the rows of a batch. See `Purpose` in the core. */
export type Read = [reading: number, file: number, ranges: Float64Array, purpose?: "size" | "stream"];

async function sizeOf(source: Source, signal: AbortSignal): Promise<Uint8Array> {
  return new Uint8Array(BigUint64Array.of(BigInt(await (source.sizeAlone?.(signal) ?? source.size(signal)))).buffer);
}

/** Does read `at`, with a promise only if the bytes do not come at once. A failure is kept for the rows that it concerns. */
export function fetchBytes(
  { engine, reader, readings, streamed }: Supplies,
  use: Use,
  at: number,
  [reading, file, ranges, purpose]: Read,
  signal: AbortSignal,
): Promise<void> | undefined {
  const source = readings.get(reading)?.source(file) as Source;
  const fail = (thrown: unknown): undefined => {
    const code = thrown instanceof BatchlineError ? thrown.code : "IO";
    const cause = code === "CALLBACK" ? (thrown as BatchlineError).cause : thrown;
    use((native) => {
      engine.builder.fail(code, reasonOf(source, thrown), engine.hold(cause));
      native.failRead(at, engine.builder);
    });
  };
  let place: Uint8Array | undefined;
  const room = (bytes: number): Uint8Array | undefined =>
    (place = use((native) => engine.bytes(native.roomForRead(at, Math.min(bytes, 2 ** 32 - 1)), bytes)));
  const keep = (bytes: Uint8Array): undefined => {
    if (bytes !== place) room(bytes.length)?.set(bytes);
  };
  if (purpose && source.release) streamed.add(source);
  try {
    if (purpose === "stream" && source.readInto) {
      const [start = 0, end = 0] = ranges;
      const address = use((native) => native.roomForRead(at, end - start)) ?? 0;
      // The task may be abandoned, and the instance's memory may grow, between any two pieces.
      const set = (bytes: Uint8Array, offset: number): unknown =>
        use(() => engine.bytes(address + offset, bytes.length).set(bytes));
      const release = (): unknown => source.release?.(end) && streamed.delete(source);
      return source.readInto({ length: end - start, set }, start, signal).then(() => void release(), fail);
    }
    const bytes = purpose === "size" ? sizeOf(source, signal) : source.read(ranges, signal, { reader, room });
    return bytes instanceof Promise ? bytes.then(keep).catch(fail) : keep(bytes);
  } catch (thrown) {
    return fail(thrown);
  }
}

/** Has a worker run the task's heavy steps, and gives the task the answer or an error. */
export async function sendHeavySteps({ engine, description, bufferPool }: Supplies, use: Use): Promise<void> {
  try {
    const [workers, worker = 0] = [sharedWorkersOf(engine), use((native) => native.assign())];
    const [address = 0, length = 0, ...sizes] = use((native) => native.request() as number[]) ?? [];
    // Sizes are rounded up so that the buffers can be reused: fresh ones would double this thread's work.
    const packed = new Uint8Array(bufferPool.take(2 ** Math.ceil(Math.log2(length))), 0, length);
    packed.set(engine.bytes(address, length));
    use((native) => native.dropRequest());
    const empty = sizes.map((size) => bufferPool.take(size));
    const request = { kind: "compute", replica: description.id, bytes: packed, external: empty } as const;
    workers.describe(worker, description);
    const { bytes, external, spent, tookMs } = await workers.ask(worker, request, [packed.buffer, ...empty]);
    bufferPool.keep([spent]);
    use((native) => {
      if (external.length > 0) native.keepExternal(engine.hold(external));
      native.setDuration(tookMs);
      engine.bytes(native.roomForAnswer(bytes.length), bytes.length).set(bytes);
    });
  } catch (thrown) {
    use((native) => {
      engine.builder.fail(thrown instanceof BatchlineError ? thrown.code : "CRASHED", messageOf(thrown));
      native.fail(engine.builder);
    });
  }
}

/**
 * Has a worker get `rows` from the module that is the follower `at` of the branch `number`, or with -1 its source. The
 * worker also takes them through any built-in stages that follow.
 */
export async function getFromModule(
  { description }: Supplies,
  use: Use,
  [number, branch, at]: [number, Branch, number],
  wanted: { seed: number; epoch: number; rows: ModuleRow[] },
): Promise<{ samples: ModuleSample[]; nextFollower: number }> {
  const { moduleWorkers, stageIndex, isCached } = codeAt(branch, at) as UserCode;
  const [workers, worker = 0] = [moduleWorkers as IsolatedWorkers, use((native) => native.assign())];
  const stages =
    branch.followers[at + 1] === "steps"
      ? { branch: number, at: at + 1, needs: branch.needs[at + 1] as Needs }
      : undefined;
  if (stages) workers.describe(worker, description);
  const request = { kind: "get", replica: description.id, stageIndex, isCached, stages, ...wanted } as const;
  const { samples, tookMs } = await workers.ask(worker, request).catch((thrown: unknown) => ({
    samples: wanted.rows.map(() => ({ failed: thrown as BatchlineError })),
    tookMs: 0,
  }));
  use((native) => native.setDuration(tookMs));
  return { samples, nextFollower: at + (stages ? 2 : 1) };
}

/** What a module's worker has caught, as if it had been thrown on this thread. */
export function thrownAs({ code, message, cause }: Failed): unknown {
  return code === undefined ? (cause ?? new Error(message)) : refusal(new BatchlineError(code, message, { cause }));
}
