// Reads the samples that the core describes, and carries what the user's code throws or draws.
import { isRecord } from "../checks.js";
import { BatchlineError, messageOf } from "../errors.js";
import { type DType, DTYPES, type Tensor, byteCount } from "../tensor.js";
import type { Engine } from "./engine.js";

/**
 * Which of a sample's values the core must have as numbers or strings: those that its next steps change, or all where
 * it stacks them. The others stay as they are, and may be of any type.
 */
export type Needs = "nothing" | "everything" | readonly string[];

/** The marks that stand among the words of samples: see description.rs. */
export const [TEXT, CARRIED, WHOLE] = [254, 255, 2 ** 32 - 1];

/** An entry of the core's description of some samples. It must be read before the core describes any others. */
export type Described = string | number;

export interface Located {
  dtype: DType;
  shape: number[];
  address: number;
  bytes: number;
}

/** Where a field's numbers lie in the instance's memory, or its strings, or the handle of a value that the core carries. */
export interface LocatedField {
  name: string;
  value: Located | string[] | number;
}

/** A sample's fields, or its handle. */
export type LocatedSample = LocatedField[] | number;

/** Reads a `Description` of description.rs. */
export function locateSamples(engine: Engine, described: Described[]): LocatedSample[] {
  let address = described[described.length - 1] as number;
  const next = (): number => engine.heap(address).uint32[(address += 4) / 4 - 1] as number;
  const nextValue = (): LocatedField["value"] => {
    const [kind, place] = [next(), next()];
    if (kind === CARRIED) return place;
    if (kind === TEXT) return described.slice(place, place + next()) as string[];
    const [dtype, shape] = [DTYPES[kind] as DType, [] as number[]];
    for (let rank = next(); rank > 0; rank--) shape.push(next());
    return { dtype, shape, address: place, bytes: byteCount(dtype, shape) };
  };
  const samples: LocatedSample[] = [];
  for (let left = next(); left > 0; left--) {
    const [count, fields] = [next(), [] as LocatedField[]];
    while (count !== WHOLE && fields.length < count)
      fields.push({ name: described[next()] as string, value: nextValue() });
    samples.push(count === WHOLE ? next() : fields);
  }
  return samples;
}

/** An object with an entry for each field. It costs a fraction of what `Object.fromEntries` does. */
export function recordOf<F extends { name: string }, T>(fields: F[], valueOf: (field: F) => T): Record<string, T> {
  const record: Record<string, T> = {};
  for (const field of fields) {
    const value = valueOf(field);
    // Assigning to this name would set the prototype.
    if (field.name !== "__proto__") record[field.name] = value;
    else Object.defineProperty(record, field.name, { value, enumerable: true, writable: true, configurable: true });
  }
  return record;
}

function readTensor(engine: Engine, { dtype, shape, address, bytes }: Located): Tensor {
  const heap = engine.heap(address + bytes)[dtype];
  const size = heap.BYTES_PER_ELEMENT;
  return { data: heap.slice(address / size, (address + bytes) / size), shape, dtype } as Tensor;
}

/** A copy of the fields that the core describes. */
export function readFields(engine: Engine, described: Described[]): Record<string, Tensor | string[]> {
  return recordOf(locateSamples(engine, described)[0] as LocatedField[], ({ value }) =>
    Array.isArray(value) ? value : readTensor(engine, value as Located),
  );
}

/** A copy of a sample's fields, or the value behind its handle. */
export function readSample(engine: Engine, sample: LocatedSample): unknown {
  if (typeof sample === "number") return engine.held(sample);
  return recordOf(sample, ({ value }) =>
    typeof value === "number" ? engine.held(value) : Array.isArray(value) ? value[0] : readTensor(engine, value),
  );
}

/** The same for each sample that `source` describes. */
export function readSamples(engine: Engine, source: { describe(): unknown }): unknown[] {
  const described = engine.call(() => source.describe() as Described[]);
  return locateSamples(engine, described).map((sample) => readSample(engine, sample));
}

/** Takes the sample out of the builder. */
export function takeSample(engine: Engine): unknown {
  const [sample] = readSamples(engine, engine.builder);
  engine.call(() => engine.builder.clear());
  return sample;
}

/** A copy that shares no numbers with a sample of the user's. Values of other classes are shared. */
export function copyOpaque(value: unknown, depth = 3): unknown {
  if (ArrayBuffer.isView(value) && "BYTES_PER_ELEMENT" in value) return Uint8Array.prototype.slice.call(value);
  if (depth === 0) return value;
  if (Array.isArray(value)) return value.map((inner) => copyOpaque(inner, depth - 1));
  if (!isRecord(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, copyOpaque(inner, depth - 1)]));
}

/** The errors that batchline itself raised about a sample, as against those that the user's code threw. */
const refusals = new WeakSet<BatchlineError>();

/** Marks what was thrown as one of those, if it is batchline's. */
export function refusal(thrown: unknown): unknown {
  if (thrown instanceof BatchlineError) refusals.add(thrown);
  return thrown;
}

/** Runs a conversion that happens amid the user's closures. What it refuses is no fault of one sample. */
export function converting<T>(convert: () => T): T {
  try {
    return convert();
  } catch (thrown) {
    throw refusal(thrown);
  }
}

/** The `random` of a closure's context. `stream` names its numbers, and it has none if a cache follows the closure. */
export function randomOf(instance: () => Engine, stream: number[] | undefined): () => number {
  let draws = 0;
  if (stream) return () => instance().call((native) => native.draw(stream, draws++));
  return () => converting(() => instance().call((native) => native.refuseDraw()));
}

/** Puts what was thrown in the builder, in its sample's place. */
export function writeError(engine: Engine, thrown: unknown): void {
  const refused = thrown instanceof BatchlineError && refusals.has(thrown);
  const message = messageOf(thrown);
  engine.call(() =>
    engine.builder.fail(refused ? thrown.code : "CALLBACK", message, refused ? undefined : engine.hold(thrown)),
  );
}
