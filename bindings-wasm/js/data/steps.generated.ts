// Generated from the definitions in core/src. `make generate` writes it anew.
import type { DType, Numbers } from "../tensor.js";
import { type Step, stepMaker } from "./step.js";
import type { Tokenizer } from "./tokenizer.js";

export interface NormalizeOptions {
  /**
   * Multiplies first. The default is `1`.
   */
  scale?: number | Numbers;
  /**
   * Is then subtracted. The default is `0`.
   */
  mean?: number | Numbers;
  /**
   * Then divides. Among several channels, one that has 0 here is only centred. The default is `1`.
   */
  std?: number | Numbers;
  /**
   * The result for NaN. The default is `NaN`.
   */
  fill?: number | Numbers;
}

/**
 * Gives (x × scale − mean) / std as `float32`. Each option is one number, or one for each channel.
 */
export const normalize: (options?: NormalizeOptions) => Step<"float32"> = stepMaker("normalize");

/**
 * Converts to another type. Into an integer it drops the fraction and stops at the type's limits, and NaN gives 0.
 * @param dtype The type.
 */
export const cast: <D extends DType>(dtype: D) => Step<D> = stepMaker("cast", "dtype");

/**
 * Gives each sample another shape.
 * @param shape One axis may be -1, for whatever is left.
 */
export const reshape: (shape: Numbers) => Step<"same"> = stepMaker("reshape", "shape");

/**
 * Turns each label into `float32` zeros with a one in its place, along a new last axis.
 * @param classes The number of classes, or their names.
 */
export const oneHot: (classes: number | readonly string[]) => Step<"float32"> = stepMaker("oneHot", "classes");

export interface ResizeOptions {
  /**
   * `"bilinear"` with antialiasing, `"nearest"`, or `"byRole"`, which is nearest for a mask and else bilinear. The
   * default is `"byRole"`.
   */
  interpolation?: "byRole" | "bilinear" | "nearest";
}

/**
 * Gives a picture another size. It is computed in `float32`, and is within 1 level of Pillow.
 * @param size The length of the shorter side, or `[height, width]`.
 */
export const resize: (size: number | Numbers, options?: ResizeOptions) => Step<"same"> = stepMaker("resize", "size");

/**
 * Keeps the middle of a picture. Where the picture is smaller, it is padded with zeros.
 * @param size One side of a square, or `[height, width]`.
 */
export const centerCrop: (size: number | Numbers) => Step<"same"> = stepMaker("centerCrop", "size");

export interface RandomCropOptions {
  /**
   * Zeros to add first: one number, `[sides, top and bottom]`, or `[left, top, right, bottom]`. The default is `0`.
   */
  padding?: number | Numbers;
}

/**
 * Keeps a part of a picture, at a random place.
 * @param size One side of a square, or `[height, width]`.
 */
export const randomCrop: (size: number | Numbers, options?: RandomCropOptions) => Step<"same"> = stepMaker("randomCrop", "size");

export interface RandomResizedCropOptions {
  /**
   * The least and the most of the picture's area. The default is `[0.08, 1]`.
   */
  scale?: Numbers;
  /**
   * The least and the most for the part's width over its height. The default is `[0.75, 1.3333333333333333]`.
   */
  ratio?: Numbers;
  /**
   * `"bilinear"` with antialiasing, `"nearest"`, or `"byRole"`, which is nearest for a mask and else bilinear. The
   * default is `"byRole"`.
   */
  interpolation?: "byRole" | "bilinear" | "nearest";
}

/**
 * Keeps a part of a picture with a random area and shape, and resizes it.
 * @param size One side of a square, or `[height, width]`.
 */
export const randomResizedCrop: (size: number | Numbers, options?: RandomResizedCropOptions) => Step<"same"> = stepMaker("randomResizedCrop", "size");

export interface RandomFlipOptions {
  /**
   * The axes of a sample. With none, that is a picture's width, or a volume's x.
   */
  axes?: number | Numbers;
  /**
   * The chance. The default is `0.5`.
   */
  p?: number;
}

/**
 * Reverses each of some axes, by a draw of its own.
 */
export const randomFlip: (options?: RandomFlipOptions) => Step<"same"> = stepMaker("randomFlip");

export interface ColorJitterOptions {
  /**
   * A factor, of which 0 gives black. The default is `0`.
   */
  brightness?: number | Numbers;
  /**
   * A factor, of which 0 gives one grey. The default is `0`.
   */
  contrast?: number | Numbers;
  /**
   * A factor, of which 0 gives greys. The default is `0`.
   */
  saturation?: number | Numbers;
  /**
   * In whole turns, from -0.5 to 0.5. The default is `0`.
   */
  hue?: number | Numbers;
}

/**
 * Changes the colours of `uint8`, or of `float32` from 0 to 1, in a random order. Each option is the furthest that it
 * may stray from no change, or `[least, most]`.
 */
export const colorJitter: (options?: ColorJitterOptions) => Step<"same"> = stepMaker("colorJitter");

export interface GrayscaleOptions {
  /**
   * 1, or 3 that are equal. The default is `1`.
   */
  channels?: number;
}

/**
 * Gives 0.2989 R + 0.587 G + 0.114 B, for `uint8` or for `float32` from 0 to 1. A picture that is grey already keeps
 * its levels.
 */
export const grayscale: (options?: GrayscaleOptions) => Step<"same"> = stepMaker("grayscale");

export interface GaussianNoiseOptions {
  /**
   * The noise's mean. The default is `0`.
   */
  mean?: number;
  /**
   * Its standard deviation. The default is `0.1`.
   */
  sigma?: number;
  /**
   * Whether to keep the result from 0 to 1, or from 0 to 255. Without that, `uint8` wraps round. Unset, it is kept
   * there, and floats that lie outside 0 to 1 beforehand are an error.
   */
  clip?: boolean;
}

/**
 * Adds normal noise to each value of `float32`, or of `uint8`, for which the noise is multiplied by 255. Each field
 * gets noise of its own.
 */
export const gaussianNoise: (options?: GaussianNoiseOptions) => Step<"same"> = stepMaker("gaussianNoise");

/**
 * Gives a picture the shape `[channels, height, width]`.
 */
export const channelsFirst: () => Step<"same"> = stepMaker("channelsFirst");

/**
 * Subtracts each sample's own mean, and divides by its deviation unless that is 0. It gives `float32`, and goes by the
 * finite values of all channels together.
 */
export const zScore: () => Step<"float32"> = stepMaker("zScore");

export interface RescaleOptions {
  /**
   * The lower and the upper. The default is `[0, 100]`.
   */
  percentiles?: Numbers;
  /**
   * What those become. The default is `[0, 1]`.
   */
  range?: Numbers;
}

/**
 * Clips each sample to two of its own percentiles, and maps those onto a range. It gives `float32`, and goes by the
 * finite values of all channels together.
 */
export const rescale: (options?: RescaleOptions) => Step<"float32"> = stepMaker("rescale");

export interface TokenizeOptions {
  /**
   * The most ids. The text is cut to leave room for the special tokens and for `end`.
   */
  maxLength?: number;
  /**
   * Whether to add the tokens that the tokenizer puts around a text, such as `[CLS]`. The default is `true`.
   */
  specialTokens?: boolean;
  /**
   * A token or an id to append.
   */
  end?: number | string;
}

/**
 * Turns text into the `int32` ids of its tokens.
 * @param tokenizer A Hugging Face tokenizer. A pipeline holds the text of its file.
 */
export const tokenize: (tokenizer: Tokenizer, options?: TokenizeOptions) => Step<"int32"> = stepMaker("tokenize", "tokenizer");
