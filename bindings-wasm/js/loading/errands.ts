// The tasks that run none of the user's closures: fetching bytes, and sending a parcel to a helper.
import { BatchlineError, messageOf } from "../errors.js";
import type { Reading } from "../files/reading.js";
import { reasonOf } from "../files/recognise.js";
import type { Source } from "../files/source.js";
import type { NativeTask } from "../generated/native.js";
import type { Engine } from "../runtime/engine.js";
import type { Helpers } from "../runtime/helpers.js";
import { helpersOf } from "../runtime/instances.js";
import type { Spares } from "./spares.js";

export interface Supplies {
  readonly engine: Engine;
  /** How many of the shared helpers it may use. */
  readonly helpers: number;
  /** Set in a page that may start workers. */
  readonly reader: Helpers | undefined;
  readonly spares: Spares;
  readonly readings: ReadonlyMap<number, Reading>;
}

/** Calls into a task, unless it has been abandoned. */
type Use = <T>(body: (native: NativeTask) => T) => T | undefined;

export type Read = [reading: number, file: number, ranges: Float64Array];

/** Does read `at`, with a promise only if the bytes do not come at once. A failure is kept for the rows that it concerns. */
export function fetchBytes(
  { engine, reader, readings }: Supplies,
  use: Use,
  at: number,
  [reading, file, ranges]: Read,
  signal: AbortSignal,
): Promise<void> | undefined {
  const source = readings.get(reading)?.sources[file] as Source;
  const fail = (thrown: unknown): undefined => {
    const code = thrown instanceof BatchlineError ? thrown.code : "IO";
    const cause = code === "CALLBACK" ? (thrown as BatchlineError).cause : thrown;
    use((native) => {
      engine.draft.fail(code, reasonOf(source, thrown), engine.hold(cause));
      native.failRead(at, engine.draft);
    });
  };
  let place: Uint8Array | undefined;
  const room = (bytes: number): Uint8Array | undefined =>
    (place = use((native) => engine.bytes(native.roomForRead(at, Math.min(bytes, 2 ** 32 - 1)), bytes)));
  const keep = (bytes: Uint8Array): undefined => {
    if (bytes !== place) room(bytes.length)?.set(bytes);
  };
  try {
    const bytes = source.read(ranges, signal, { reader, room });
    return bytes instanceof Promise ? bytes.then(keep).catch(fail) : keep(bytes);
  } catch (thrown) {
    return fail(thrown);
  }
}

/** Gives the task a helper's answer, or an error. */
export async function sendParcel({ engine, helpers: count, spares }: Supplies, use: Use): Promise<void> {
  try {
    const helpers = helpersOf(engine);
    const helper = helpers.idlest(count);
    const [address = 0, length = 0, ...sizes] = use((native) => native.parcel(helper) as number[]) ?? [];
    // Sizes are rounded up so that the buffers can be reused: fresh ones would double this thread's work.
    const parcel = new Uint8Array(spares.take(2 ** Math.ceil(Math.log2(length))), 0, length);
    parcel.set(engine.bytes(address, length));
    use((native) => native.dropParcel());
    const empty = sizes.map((size) => spares.take(size));
    const request = { kind: "parcel", bytes: parcel, piece: empty } as const;
    const { bytes, piece, spent, tookMs } = await helpers.ask(helper, request, [parcel.buffer, ...empty]);
    spares.keep([spent]);
    use((native) => {
      if (piece.length > 0) native.keepPiece(engine.hold(piece));
      engine.bytes(native.roomForAnswer(bytes.length, tookMs), bytes.length).set(bytes);
    });
  } catch (thrown) {
    use((native) => {
      engine.draft.fail(thrown instanceof BatchlineError ? thrown.code : "CRASHED", messageOf(thrown));
      native.push(engine.draft);
    });
  }
}
