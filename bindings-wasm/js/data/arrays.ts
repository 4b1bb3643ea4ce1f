// Datasets of the user's arrays.
import * as check from "../checks.js";
import { BatchlineError } from "../errors.js";
import type { NativeColumn } from "../generated/native.js";
import type { Engine } from "../runtime/engine.js";
import { loadEngine } from "../runtime/instances.js";
import { inSlices, nextTurn, turnIsOver } from "../runtime/turns.js";
import {
  DTYPES,
  type DType,
  type DTypeOf,
  type Numbers,
  type Tensor,
  type TensorLike,
  bytesOf,
  toTensor,
} from "../tensor.js";
import { Dataset } from "./dataset.js";
import { Resident } from "./resident.js";

/** One sample's array. Lists may be nested, as `[[left, top, right, bottom], …]` is. */
type Row = TensorLike | Numbers | readonly Row[];

/** An array whose first axis is the sample, or a list with a string or an array for each sample. */
export type ArrayColumn = TensorLike | Numbers | readonly string[] | readonly Row[];

/** One sample of a column of the type `C`. */
type SampleOf<C> = C extends readonly string[]
  ? string
  : Tensor<
      C extends readonly (infer R)[] ? (R extends readonly (infer Inner)[] ? DTypeOf<Inner> : DTypeOf<R>) : DTypeOf<C>
    >;

type ColumnMaker = (engine: Engine) => NativeColumn;

function allocate(engine: Engine, dtype: DType, shape: number[]): Resident {
  return engine.call((native) => new Resident(engine, new native.NativeTensor(DTYPES.indexOf(dtype), shape)));
}

async function dense(engine: Engine, name: string, value: unknown): Promise<ColumnMaker> {
  const { data, shape, dtype } = toTensor(value, `"${name}"`);
  const [resident, bytes] = [allocate(engine, dtype, shape), bytesOf(data)];
  await inSlices(bytes.length, (start, end) => {
    resident.bytes().set(bytes.subarray(start, end), start);
  });
  return (own) => new own.native.NativeColumn(name, resident.on(own));
}

function strings(name: string, list: unknown[]): ColumnMaker {
  const copy = Array.from(list, (item, at) =>
    typeof item === "string"
      ? item
      : check.refuse(`"${name}"[${at}]`, item, "a string, as the first is", "INVALID_DATA"),
  );
  return (own) => own.native.NativeColumn.strings(name, copy);
}

async function rows(engine: Engine, name: string, list: unknown[]): Promise<ColumnMaker> {
  const tensors = Array.from(list, (row, at) => toTensor(row, `"${name}"[${at}]`));
  // An empty row has no values whose type could matter.
  const first = Math.max(
    tensors.findIndex(({ data }) => data.length > 0),
    0,
  );
  const { dtype } = tensors[first] as Tensor;
  const odd = tensors.findIndex((own) => own.dtype !== dtype && own.data.length > 0);
  if (odd >= 0) {
    throw new BatchlineError(
      "INVALID_DATA",
      `"${name}"[${odd}] is ${(tensors[odd] as Tensor).dtype}, but "${name}"[${first}] is ${dtype}`,
    );
  }
  const shapes = Uint32Array.from(tensors.flatMap(({ shape }) => [shape.length, ...shape]));
  const resident = allocate(engine, dtype, [tensors.reduce((sum, { data }) => sum + data.length, 0)]);
  let [target, start] = [resident.bytes(), 0];
  for (const [at, { data }] of tensors.entries()) {
    target.set(bytesOf(data), start);
    start += data.byteLength;
    if (at % 256 === 255 && turnIsOver()) target = await nextTurn().then(() => resident.bytes());
  }
  return (own) => own.native.NativeColumn.rows(name, resident.on(own), shapes);
}

/** A dataset of copies of your arrays, strings, or rows whose lengths may vary. */
export function fromArrays<Columns extends Record<string, ArrayColumn>>(
  arrays: Columns,
): Promise<Dataset<{ [K in keyof Columns]: SampleOf<Columns[K]> }>>;
export async function fromArrays(given: unknown, ...more: unknown[]): Promise<Dataset<unknown>> {
  check.nothingMore("fromArrays", more);
  const engine = await loadEngine();
  if (!check.isRecord(given)) check.refuse("fromArrays's argument", given, "an object with an entry for each field");
  const columns: ColumnMaker[] = [];
  for (const [name, value] of Object.entries(given)) {
    const [first] = Array.isArray(value) ? (value as unknown[]) : [];
    if (typeof first === "string") columns.push(strings(name, value as unknown[]));
    else if (check.isList(first) || check.isRecord(first)) columns.push(await rows(engine, name, value as unknown[]));
    else columns.push(await dense(engine, name, value));
  }
  return new Dataset((own) => own.native.NativeDataset.arrays(columns.map((column) => column(own))));
}
