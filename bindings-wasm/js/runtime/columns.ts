// Writes the user's samples straight into the fields of their batch.
import { isRecord } from "../checks.js";
import { type DType, type TypedArray, dtypeOfArray, toTensor } from "../tensor.js";
import type { Engine } from "./engine.js";
import { type Described, type LocatedField, locateSamples } from "./samples.js";
import { copyInto } from "./writing.js";

/** The core's side of it: see `NativeTask` in task.rs. */
export interface ColumnTarget {
  putInColumns(rows: Uint32Array, strings: string[]): void;
}

interface Column {
  readonly name: string;
  /** Absent for text. */
  readonly dtype: DType | undefined;
  /** Of one row. */
  readonly shape: readonly number[];
  readonly rowBytes: number;
  readonly address: number;
}

function columnOf({ name, value }: LocatedField): Column {
  if (typeof value === "number" || Array.isArray(value))
    return { name, dtype: undefined, shape: [], rowBytes: 0, address: 0 };
  const { dtype, shape, bytes, address } = value;
  return { name, dtype, shape: shape.slice(1), rowBytes: bytes / (shape[0] as number), address };
}

export class ColumnWriter {
  readonly #engine: Engine;
  /** Gives nothing once the batch is no longer wanted, and its memory has been freed. */
  readonly #target: () => ColumnTarget | undefined;
  readonly #columns: Column[];
  #rows: number[] = [];
  #strings: string[] = [];

  constructor(engine: Engine, described: Described[], target: () => ColumnTarget | undefined) {
    this.#engine = engine;
    this.#target = target;
    this.#columns = (locateSamples(engine, described)[0] as LocatedField[]).map(columnOf);
  }

  /** Writes `sample` as the batch's `row`. It gives false for one with other names, types or shapes, which is then not written. */
  write(sample: unknown, row: number): boolean {
    const [columns, strings] = [this.#columns, this.#strings.length];
    const names = isRecord(sample) ? Object.keys(sample) : [];
    let at = 0;
    try {
      for (; at < names.length && names.length === columns.length; at++) {
        const column = columns[at] as Column;
        if (names[at] !== column.name || !this.#put((sample as Record<string, unknown>)[column.name], column, row))
          break;
      }
    } finally {
      if (at === columns.length) this.#rows.push(row);
      else this.#strings.length = strings;
    }
    return at === columns.length;
  }

  /** Tells the core which rows have been written. */
  flush(): void {
    const target = this.#rows.length > 0 && this.#target();
    if (!target) return;
    const [rows, strings] = [new Uint32Array(this.#rows), this.#strings];
    [this.#rows, this.#strings] = [[], []];
    this.#engine.call(() => target.putInColumns(rows, strings));
  }

  #put(value: unknown, column: Column, row: number): boolean {
    const { dtype, shape } = column;
    if (dtype === undefined) return typeof value === "string" && this.#strings.push(value) > 0;
    const address = column.address + row * column.rowBytes;
    if (typeof value !== "object") return shape.length === 0 && this.#putScalar(value, dtype, address);
    let data = value as TypedArray;
    if (shape.length !== 1 || dtypeOfArray(value) !== dtype || data.length !== shape[0]) {
      const tensor = toTensor(value, `"${column.name}"`);
      const fits = tensor.shape.length === shape.length && tensor.shape.every((axis, at) => axis === shape[at]);
      if (tensor.dtype !== dtype || !fits) return false;
      data = tensor.data;
    }
    // A getter of the sample's may have closed the loader.
    if (!this.#target() || data.byteLength !== column.rowBytes) return false;
    copyInto(this.#engine, address, dtype, data);
    return true;
  }

  #putScalar(value: unknown, dtype: DType, address: number): boolean {
    if (!this.#target()) return false;
    const heap = this.#engine.heap(address);
    if (dtype === "float64" && typeof value === "number") heap.float64[address / 8] = value;
    else if (dtype === "bool" && typeof value === "boolean") heap.bool[address] = Number(value);
    else if (dtype === "int64" && typeof value === "bigint" && BigInt.asIntN(64, value) === value)
      heap.int64[address / 8] = value;
    else return false;
    return true;
  }
}
