import { isList, isRecord, isWhole, refuse, show } from "./checks.js";
import { BatchlineError } from "./errors.js";

/** The typed array that holds each element type. `bool` is 0 or 1, and `float16` and `bfloat16` are their bits. */
export interface ArrayTypes {
  bool: Uint8Array;
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  float16: Uint16Array;
  float32: Float32Array;
  float64: Float64Array;
  bfloat16: Uint16Array;
}

export type DType = keyof ArrayTypes;
export type TypedArray = ArrayTypes[DType];
/** An array or a typed array of numbers. */
export type Numbers = readonly number[] | TypedArray | Uint8ClampedArray;

/** A dense array in row-major order. Testing `dtype` narrows the type of `data`. */
export type Tensor<D extends DType = DType> = { [K in D]: { data: ArrayTypes[K]; shape: number[]; dtype: K } }[D];

/** The types whose elements are numbers, as against bigints. */
export type NumberDType = Exclude<DType, "int64" | "uint64">;

type PlainDType = Exclude<DType, "bool" | "float16" | "bfloat16">;

type DTypeOfArray<A> = A extends readonly number[]
  ? "float64"
  : A extends Uint8ClampedArray
    ? "uint8"
    : A extends TypedArray
      ? { [D in PlainDType]: A extends ArrayTypes[D] ? D : never }[PlainDType]
      : DType;

/** The type that a number, an array or a tensor is read as. */
export type DTypeOf<V> = V extends { dtype: infer D extends DType }
  ? D
  : V extends { data: infer A }
    ? "dims" extends keyof V
      ? DType
      : DTypeOfArray<A>
    : DTypeOfArray<V extends number ? V[] : V>;

/** A tensor that you give. The type follows from `data` unless you state it, and a plain array is `float64`. */
export interface TensorLike {
  data: Numbers;
  /** By default, one axis. */
  shape?: readonly number[];
  dtype?: DType;
  /** The shape, as ONNX Runtime and transformers.js call it. */
  dims?: readonly number[];
}

interface ArrayType {
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): TypedArray;
  readonly BYTES_PER_ELEMENT: number;
  readonly name: string;
}

/** In the order of the core's numbers for them. */
const ARRAY_TYPES: Record<DType, ArrayType> = {
  bool: Uint8Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  bfloat16: Uint16Array,
};

/** @internal */
export const DTYPES = Object.keys(ARRAY_TYPES) as DType[];

const DTYPE_OF_ARRAY = new Map<string, DType>([
  ...DTYPES.filter((dtype) => !dtype.endsWith("float16")).map((dtype) => [ARRAY_TYPES[dtype].name, dtype] as const),
  ["Uint8ClampedArray", "uint8"],
  ["Float16Array", "float16"],
]);

/** @internal The type of a typed array's elements, and nothing for any other value. */
export function dtypeOfArray(value: unknown): DType | undefined {
  return ArrayBuffer.isView(value) ? DTYPE_OF_ARRAY.get((value as TypedArray)[Symbol.toStringTag]) : undefined;
}

/** @internal All of `buffer`, as elements of each type. */
export function viewsOf(buffer: ArrayBufferLike): ArrayTypes {
  const view = (Type: ArrayType): TypedArray => new Type(buffer, 0, buffer.byteLength / Type.BYTES_PER_ELEMENT);
  return Object.fromEntries(DTYPES.map((dtype) => [dtype, view(ARRAY_TYPES[dtype])])) as unknown as ArrayTypes;
}

function elements(shape: readonly number[]): number {
  return shape.reduce((product, axis) => product * axis, 1);
}

/** @internal */
export function byteCount(dtype: DType, shape: readonly number[]): number {
  return elements(shape) * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
}

/** @internal A tensor over memory that exists already. */
export function tensorOver(buffer: ArrayBufferLike, offset: number, dtype: DType, shape: number[]): Tensor {
  return { data: new ARRAY_TYPES[dtype](buffer, offset, elements(shape)), shape, dtype } as Tensor;
}

/** @internal */
export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

function typed(data: ArrayLike<unknown>, name: string): TypedArray {
  if (ArrayBuffer.isView(data)) return data as TypedArray;
  const numbers = new Float64Array(data.length);
  for (let at = 0; at < numbers.length; at++) {
    const value = data[at];
    if (typeof value !== "number") refuse(`${name}[${String(at)}]`, value, "a number", "INVALID_DATA");
    numbers[at] = value;
  }
  return numbers;
}

/** The shape that a tensor states, under batchline's name for it or under another library's. */
function statedShape({ shape, dims, width, height }: Record<string, unknown>, length: number): unknown {
  const isPicture = isWhole(width) && isWhole(height) && length % (width * height) === 0;
  return shape ?? dims ?? (isPicture ? [height, width, length / (width * height)] : [length]);
}

/** Refuses a view such as a transposed ndarray, whose `data` is not its values in row-major order. */
function refuseStrides({ stride, strides = stride }: Record<string, unknown>, axes: number[], name: string): void {
  const isRowMajor = (step: unknown, axis: number): boolean =>
    axes[axis] === 1 || step === elements(axes.slice(axis + 1));
  if (Array.isArray(strides) && strides.length === axes.length && !strides.every(isRowMajor)) {
    const has = `${name} has the strides [${strides.join(", ")}]`;
    throw new BatchlineError("INVALID_DATA", `${has}, so its data is not in row-major order: give a contiguous copy`);
  }
}

/** Lists within a list must be of one length at each depth. */
function stacked(lists: unknown[], name: string): Tensor {
  const inner = lists.map((own, at) => toTensor(own, `${name}[${String(at)}]`));
  const [{ shape, dtype, data }] = inner as [Tensor];
  const odd = inner.findIndex((own) => own.dtype !== dtype || own.shape.join() !== shape.join());
  if (odd >= 0)
    throw new BatchlineError("INVALID_DATA", `${name}[${String(odd)}] has another length or type than ${name}[0]`);
  const joined = tensorOver(new ArrayBuffer(inner.length * data.byteLength), 0, dtype, [inner.length, ...shape]);
  for (const [at, own] of inner.entries()) bytesOf(joined.data).set(bytesOf(own.data), at * data.byteLength);
  return joined;
}

/** @internal Checks a user's tensor, typed array or nested lists of numbers. It shares their memory where it can. */
export function toTensor(value: unknown, name: string): Tensor {
  if (Array.isArray(value) && isList(value[0])) return stacked(value, name);
  const given: Record<string, unknown> = isRecord(value) ? value : { data: value };
  if (!isList(given.data)) refuse(name, value, "a typed array, or a tensor { data, shape }", "INVALID_DATA");
  const data = typed(given.data, name);
  const own = dtypeOfArray(data) as DType;
  // ONNX Runtime's `type` tells bool from uint8, and float16 from uint16.
  const stated = given.dtype ?? (given.dims === undefined ? undefined : given.type) ?? own;
  const shape = statedShape(given, data.length);
  const dtype = DTYPES.find((known) => known === stated);
  if (dtype === undefined || ARRAY_TYPES[dtype] !== ARRAY_TYPES[own]) {
    throw new BatchlineError(
      "INVALID_DATA",
      `${name} has the dtype ${show(stated)}, but its data is ${show(given.data)}`,
    );
  }
  const axes = isList(shape) ? Array.from(shape) : [];
  if (!isList(shape) || !axes.every((axis): axis is number => isWhole(axis) && axis < 2 ** 32)) {
    refuse(`the shape of ${name}`, shape, "a list of whole numbers below 2^32", "INVALID_DATA");
  }
  if (elements(axes) !== data.length) {
    const needs = `${name} has the shape [${axes.join(", ")}], which needs ${String(elements(axes))} values`;
    throw new BatchlineError("INVALID_DATA", `${needs}, but its data has ${String(data.length)}`);
  }
  refuseStrides(given, axes, name);
  return { data, shape: axes, dtype } as Tensor;
}
