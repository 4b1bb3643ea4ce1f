// Moves samples between JavaScript and the core, through an engine's sample builder.
import { isRecord, refuse } from "../checks.js";
import { BatchlineError, messageOf } from "../errors.js";
import { type DType, DTYPES, type Tensor, byteCount, bytesOf, tensorOver, toTensor } from "../tensor.js";
import type { Engine } from "./engine.js";

/**
 * Which of a sample's values the core must have as numbers or strings: those that its next steps change, or all where
 * it stacks them. The others stay as they are, and may be of any type.
 */
export type Needs = "nothing" | "everything" | readonly string[];

/** A field as the core describes it. */
export type Described = [name: string, strings: string[]] | [name: string, dtype: number, address: number, ...number[]];

/** A field that the core has carried without looking at it. */
type Carried = [name: string, content: null, handle: number];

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

function readField(engine: Engine, field: Described): Tensor | string[] {
  const value = locate(field);
  if (Array.isArray(value)) return value;
  return tensorOver(engine.bytes(value.address, value.bytes).slice().buffer, 0, value.dtype, value.shape);
}

/** A copy of the fields that the core describes. */
export function readFields(engine: Engine, described: Described[]): Record<string, Tensor | string[]> {
  return Object.fromEntries(described.map((field) => [field[0], readField(engine, field)]));
}

/** A copy of a sample that the core describes by its fields, or the value behind its handle. */
export function readSample(engine: Engine, described: (Described | Carried)[] | number): unknown {
  if (typeof described === "number") return engine.held(described);
  const read = (field: Described | Carried): unknown =>
    field[1] === null ? engine.held(field[2]) : Array.isArray(field[1]) ? field[1][0] : readField(engine, field);
  return Object.fromEntries(described.map((field) => [field[0], read(field)]));
}

/** Takes the sample out of the builder. */
export function takeSample(engine: Engine): unknown {
  const sample = readSample(
    engine,
    engine.call(() => engine.builder.describe() as Described[] | number),
  );
  engine.call(() => engine.builder.clear());
  return sample;
}

function toField(value: unknown, name: string): number | string | Tensor {
  if (typeof value === "number" || typeof value === "string") return value;
  if (typeof value === "boolean") return { data: Uint8Array.of(Number(value)), shape: [], dtype: "bool" };
  if (typeof value !== "bigint") return toTensor(value, `"${name}"`);
  if (BigInt.asIntN(64, value) !== value) refuse(`"${name}"`, value, "a number that int64 holds", "INVALID_DATA");
  return { data: BigInt64Array.of(value), shape: [], dtype: "int64" };
}

function entriesOf(sample: unknown): [string, unknown][] {
  const entries = isRecord(sample) ? Object.entries(sample) : [];
  if (entries.length > 0) return entries;
  return refuse("the sample", sample, "an object of numbers, typed arrays, tensors or strings", "INVALID_DATA");
}

/** Puts a sample in the builder, in the form that the core `needs`. */
export function writeSample(engine: Engine, sample: unknown, needs: Needs): void {
  if (needs === "nothing") {
    const bytes = bytesIn(sample);
    return engine.call(() => engine.builder.hold(engine.hold(sample), bytes));
  }
  // The user's code may reuse its arrays before a carried value reaches the next function, so that is a copy too.
  const carry = (value: unknown): { carried: unknown; bytes: number } => ({
    carried: copyOpaque(value),
    bytes: bytesIn(value),
  });
  const fields = entriesOf(sample).map(
    ([name, value]) =>
      [name, needs === "everything" || needs.includes(name) ? toField(value, name) : carry(value)] as const,
  );
  engine.call(() => {
    const { builder } = engine;
    builder.clear();
    for (const [name, value] of fields) {
      if (typeof value === "number") builder.addNumber(name, value);
      else if (typeof value === "string") builder.addText(name, value);
      else if ("carried" in value) builder.addValue(name, engine.hold(value.carried), value.bytes);
      else {
        const address = builder.addTensor(name, DTYPES.indexOf(value.dtype), value.shape);
        if (value.data.length > 0) engine.bytes(address, value.data.byteLength).set(bytesOf(value.data));
      }
    }
  });
}

/** What a value's arrays and strings count for against `memoryLimit`. */
function bytesIn(value: unknown): number {
  return Math.min(weigh(value, 2), 2 ** 32 - 1);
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
