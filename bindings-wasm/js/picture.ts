// Turns one sample of a field into a picture for a canvas.
import * as check from "./checks.js";
import { BatchlineError } from "./errors.js";
import { type Numbers, type Tensor, type TensorLike, toTensor } from "./tensor.js";

export interface PictureOptions {
  /** The sample, where the field is a batch's. With four axes the default is 0. */
  row?: number;
  /** What `normalize` was given, so that it can be undone. Each is one number, or one for each channel. */
  mean?: number | Numbers;
  std?: number | Numbers;
}

/** An axis of at most this length may be a picture's channels. */
const MOST_CHANNELS = 4;

const perChannel: check.Check<Float64Array> = (value, name) =>
  check.anyNumbers(typeof value === "number" ? [value] : value, name);

function fromFloat16(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  const size =
    exponent === 31
      ? fraction
        ? NaN
        : Infinity
      : exponent
        ? (1 + fraction) * 2 ** (exponent - 15)
        : fraction * 2 ** -14;
  return bits >> 15 ? -size : size;
}

/** It is the upper half of a float32. */
function fromBfloat16(bits: number): number {
  return new Float32Array(Uint32Array.of(bits << 16).buffer)[0] as number;
}

/** One sample's values, and its shape. */
function sampleOf({ data, shape, dtype }: Tensor, row: number | undefined): [Float64Array, number[]] {
  const isShort = (axis = 0): boolean => axis <= MOST_CHANNELS;
  const isBatch =
    row !== undefined || shape.length === 4 || (shape.length === 3 && !isShort(shape[2]) && !isShort(shape[0]));
  const [rows = 0, ...axes] = isBatch ? shape : [1, ...shape];
  if ((row ?? 0) >= rows) check.refuse("row", row, `a number below ${rows}`);
  const [start, end] = [0, 1].map((step) => ((row ?? 0) + step) * (data.length / rows));
  const values: ArrayLike<number | bigint> = data.subarray(start, end);
  const numberOf = dtype === "float16" ? fromFloat16 : dtype === "bfloat16" ? fromBfloat16 : Number;
  return [Float64Array.from(values, (value) => numberOf(value as number)), axes];
}

/** The values that stand for black and for white. */
function rangeOf(values: Float64Array, { dtype }: Tensor, restored: number[]): [black: number, white: number] {
  // A mean such as 0.485 belongs to levels from 0 to 1, and one such as 123.7 to levels from 0 to 255.
  if (restored.length > 0) return [0, Math.max(...restored) > 1 ? 255 : 1];
  if (dtype === "uint8") return [0, 255];
  const finite = values.filter(Number.isFinite);
  const [least, most] = [
    finite.reduce((a, b) => Math.min(a, b), Infinity),
    finite.reduce((a, b) => Math.max(a, b), -Infinity),
  ];
  if (least < 0 || most > 255) return [least, most];
  return [0, most > 1 ? 255 : 1];
}

/**
 * A picture of one sample, for `putImageData`. It may have 1 to 4 channels, first or last. Values are levels from 0 to 1 or
 * to 255; any others are stretched to fit. Where there is no `ImageData`, as in Node, it has only that one's members.
 */
export function toImageData(field: TensorLike, options?: PictureOptions): ImageData {
  const { row, mean, std } = check.options("toImageData", options, {
    row: check.whole,
    mean: perChannel,
    std: perChannel,
  });
  const tensor = toTensor(field, "the field");
  const [values, shape] = sampleOf(tensor, row);
  const isPlanar = shape.length === 3 && (shape[2] as number) > MOST_CHANNELS;
  const [height = 0, width = 0, channels = 1] = isPlanar ? [shape[1], shape[2], shape[0]] : shape;
  if (shape.length > 3 || channels > MOST_CHANNELS || height * width * channels === 0) {
    const takes = "a height and a width, and at most 4 channels before or after those";
    throw new BatchlineError(
      "INVALID_DATA",
      `a sample has the shape [${shape.join(", ")}], but a picture has ${takes}`,
    );
  }
  for (const [name, list] of Object.entries({ mean, std })) {
    if (list && list.length !== 1 && list.length !== channels)
      check.refuse(`the length of ${name}`, list.length, `1 or ${channels}`);
  }
  const [black, white] = rangeOf(values, tensor, [...(mean ?? []), ...(std ?? [])]);
  const [count, data] = [width * height, new Uint8ClampedArray(4 * width * height).fill(255)];
  // Grey goes into all three colours, and a second or a fourth channel is alpha.
  for (const [place, channel] of (channels < 3 ? [0, 0, 0, 1] : [0, 1, 2, 3]).entries()) {
    const [factor, shift] = [std?.[channel % std.length] ?? 1, mean?.[channel % mean.length] ?? 0];
    for (let pixel = 0; pixel < count && channel < channels; pixel++) {
      const value = values[isPlanar ? channel * count + pixel : pixel * channels + channel] as number;
      data[4 * pixel + place] = (255 * (value * factor + shift - black)) / (white - black);
    }
  }
  return typeof ImageData === "function"
    ? new ImageData(data, width, height)
    : { data, width, height, colorSpace: "srgb" };
}
