// The entry point batchline/tfjs: a loader as a dataset of TensorFlow.js.
import * as tf from "@tensorflow/tfjs";
import * as check from "./checks.js";
import { BatchlineError, DataLoader, type Fields } from "./index.js";

/** One field; a list, for a model with several inputs or outputs; or the field for each of their names. */
export type FieldChoice<K extends string = string> = K | readonly K[] | Readonly<Record<string, K>>;

export interface TfDatasetOptions<X = FieldChoice, Y = FieldChoice> {
  /** The model's inputs. `int32` keeps its type, and the others become `float32`. */
  xs: X;
  /** Its targets, as `float32`, which the losses need. */
  ys: Y;
  /** Goes on from epoch to epoch without an end, as `batchesPerEpoch` needs. */
  repeat?: boolean;
}

type Tensors<C = FieldChoice> = C extends string
  ? tf.Tensor
  : C extends readonly string[]
    ? tf.Tensor[]
    : Record<keyof C, tf.Tensor>;

/** What `fitDataset` and `evaluateDataset` take, and dispose. */
export type TfBatch<X = FieldChoice, Y = FieldChoice> = tf.TensorContainerObject & { xs: Tensors<X>; ys: Tensors<Y> };

const choice: check.Check<FieldChoice> = (value, name) => {
  const names = check.isRecord(value) ? Object.values(value) : [value].flat();
  const isValid = names.length > 0 && names.every((field) => typeof field === "string");
  return isValid ? (value as FieldChoice) : check.refuse(name, value, "a field's name, or a list or an object of them");
};

function each(chosen: FieldChoice, make: (name: string) => tf.Tensor): Tensors {
  if (typeof chosen === "string") return make(chosen);
  if (Array.isArray(chosen)) return chosen.map(make);
  return Object.fromEntries(Object.entries(chosen).map(([place, name]) => [place, make(name)]));
}

function tensorOf(fields: Fields, name: string, isInput: boolean, isBorrowed: boolean): tf.Tensor {
  const field = Object.hasOwn(fields, name) ? fields[name] : undefined;
  if (!field) check.refuse(isInput ? "xs" : "ys", name, `one of the fields ${JSON.stringify(Object.keys(fields))}`);
  if (!("dtype" in field) || field.dtype === "float16" || field.dtype === "bfloat16") {
    throw new BatchlineError(
      "INVALID_DATA",
      `TensorFlow.js takes no text, float16 or bfloat16: turn "${name}" into float32`,
    );
  }
  // A loss would broadcast [rows] against a model's [rows, 1], and be wrong in silence.
  const shape = field.shape.length === 1 ? [...field.shape, 1] : field.shape;
  // A tensor keeps the array that it is given.
  if (field.dtype === "float32" || (field.dtype === "int32" && isInput)) {
    return tf.tensor(isBorrowed ? field.data.slice() : field.data, shape, field.dtype);
  }
  const { data, dtype } = field;
  if (data.BYTES_PER_ELEMENT < 4 || dtype === "float64")
    return tf.tensor(new Float32Array(data as Float64Array), shape);
  const exact = (value: number | bigint): number => {
    if (Math.abs(Number(value)) <= 2 ** 24) return Number(value);
    throw new BatchlineError(
      "INVALID_DATA",
      `"${name}" has the value ${String(value)}, which float32 would round: cast it`,
    );
  };
  return tf.tensor(Float32Array.from(data as ArrayLike<number | bigint>, exact), shape);
}

/**
 * Each of its iterators is one iteration of the loader. It never reads ahead, so a `save()` in `onBatchEnd` is the place
 * that the model has reached. A field with one number for each sample gets the shape [rows, 1].
 */
export function toTfDataset<F, X extends FieldChoice<keyof F & string>, Y extends FieldChoice<keyof F & string>>(
  loader: DataLoader<F>,
  options: TfDatasetOptions<X, Y>,
): tf.data.Dataset<TfBatch<X, Y>> {
  if (!(loader instanceof DataLoader)) check.refuse("toTfDataset's loader", loader, "a DataLoader");
  const { repeat = false, ...given } = check.options("toTfDataset", options, {
    xs: choice,
    ys: choice,
    repeat: check.flag,
  });
  const [xs, ys, { borrow }] = [choice(given.xs, "xs"), choice(given.ys, "ys"), loader.options];

  async function* batches(): AsyncGenerator<TfBatch> {
    // An error or a restore may have left nothing of the first epoch, but two empty ones in a row mean that there is no data.
    for (let empty = 0; empty < 2; empty++) {
      for await (const batch of loader) {
        if (batch.size === 0) continue;
        const tensors = (chosen: FieldChoice, isInput: boolean): Tensors =>
          each(chosen, (name) => tensorOf(batch.fields as Fields, name, isInput, borrow));
        empty = -1;
        yield tf.tidy(() => ({ xs: tensors(xs, true), ys: tensors(ys, false) }));
      }
      if (!repeat && empty < 0) return;
    }
    throw new BatchlineError(
      "INVALID_DATA",
      "the loader has no batch: its data is empty, or dropLast leaves none of it",
    );
  }

  // It awaits each `next`, though its type speaks only of plain iterators. To it, a size of null is an unknown one.
  const size = repeat ? Infinity : loader.length < Infinity ? loader.length : null;
  return Object.assign(tf.data.generator(batches as unknown as () => Iterator<TfBatch<X, Y>>), { size });
}
