// Moves samples between JavaScript and the core, through an engine's draft.
import { isRecord, refuse } from "../checks.js";
import { BatchlineError, messageOf } from "../errors.js";
import { type DType, DTYPES, type Tensor, byteCount, bytesOf, tensorOver, toTensor } from "../tensor.js";
import type { Engine } from "./engine.js";

/** A field as the core describes it. */
export type Described = [name: string, strings: string[]] | [name: string, dtype: number, address: number, ...number[]];

export interface Located {
  dtype: DType;
  shape: number[];
  address: number;
  bytes: number;
}

/** Where a field's numbers lie in the instance's memory, or its strings. */
export function locate([, content, address, ...shape]: Described): Located | string[] {
  if (typeof content !== "number") return content;
  const dtype = DTYPES[content] as DType;
  return { dtype, shape, address: address as number, bytes: byteCount(dtype, shape) };
}

/** A copy of the fields that the core describes. */
export function readFields(engine: Engine, described: Described[]): Record<string, Tensor | string[]> {
  const read = (field: Described): [string, Tensor | string[]] => {
    const value = locate(field);
    if (Array.isArray(value)) return [field[0], value];
    return [field[0], tensorOver(engine.bytes(value.address, value.bytes).slice().buffer, 0, value.dtype, value.shape)];
  };
  return Object.fromEntries(described.map(read));
}

/** A copy of a sample that the core describes by its fields, or the value behind its handle. */
export function readSample(engine: Engine, described: Described[] | number): unknown {
  if (typeof described === "number") return engine.held(described);
  const sample: Record<string, unknown> = readFields(engine, described);
  for (const [name, strings] of described) if (typeof strings !== "number") sample[name] = strings[0];
  return sample;
}

export function readDraft(engine: Engine): unknown {
  const sample = readSample(
    engine,
    engine.call(() => engine.draft.describe() as Described[] | number),
  );
  engine.call(() => engine.draft.clear());
  return sample;
}

function toField(value: unknown, name: string): number | string | Tensor {
  if (typeof value === "number" || typeof value === "string") return value;
  if (typeof value === "boolean") return { data: Uint8Array.of(Number(value)), shape: [], dtype: "bool" };
  if (typeof value !== "bigint") return toTensor(value, `"${name}"`);
  if (BigInt.asIntN(64, value) !== value) refuse(`"${name}"`, value, "a number that int64 holds", "INVALID_DATA");
  return { data: BigInt64Array.of(value), shape: [], dtype: "int64" };
}

export function entriesOf(sample: unknown): [string, unknown][] {
  const entries = isRecord(sample) ? Object.entries(sample) : [];
  if (entries.length > 0) return entries;
  return refuse("the sample", sample, "an object of numbers, typed arrays, tensors or strings", "INVALID_DATA");
}

/** Copies fields into the empty draft. */
export function writeFields(engine: Engine, entries: [string, unknown][]): void {
  const fields = entries.map(([name, value]) => [name, toField(value, name)] as const);
  engine.call(() => {
    const { draft } = engine;
    draft.clear();
    for (const [name, value] of fields) {
      if (typeof value === "number") draft.addNumber(name, value);
      else if (typeof value === "string") draft.addText(name, value);
      else {
        const address = draft.addTensor(name, DTYPES.indexOf(value.dtype), value.shape);
        if (value.data.length > 0) engine.bytes(address, value.data.byteLength).set(bytesOf(value.data));
      }
    }
  });
}

/** Puts a value of any type in the draft. Its arrays and strings count against `memoryLimit`. */
export function writeOpaque(engine: Engine, value: unknown): void {
  const bytes = Math.min(weigh(value, 2), 2 ** 32 - 1);
  engine.call(() => engine.draft.hold(engine.hold(value), bytes));
}

function weigh(value: unknown, depth: number): number {
  if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return value.byteLength;
  if (typeof value === "string" || Array.isArray(value)) return value.length * (typeof value === "string" ? 1 : 8);
  if (depth === 0 || !isRecord(value)) return 8;
  return Object.values(value).reduce((sum: number, inner) => sum + weigh(inner, depth - 1), 0);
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

/** Runs a conversion that happens amid the user's closures. What it refuses is no fault of one sample. */
export function converting<T>(convert: () => T): T {
  try {
    return convert();
  } catch (thrown) {
    if (thrown instanceof BatchlineError) refusals.add(thrown);
    throw thrown;
  }
}

/** Puts what was thrown in the draft, in its sample's place. */
export function writeError(engine: Engine, thrown: unknown): void {
  const refused = thrown instanceof BatchlineError && refusals.has(thrown);
  const message = messageOf(thrown);
  engine.call(() =>
    engine.draft.fail(refused ? thrown.code : "CALLBACK", message, refused ? undefined : engine.hold(thrown)),
  );
}
