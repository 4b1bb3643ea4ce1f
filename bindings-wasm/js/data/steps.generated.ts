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
   * `"bilinear"` or `"bicubic"`, both with antialiasing; `"nearest"`; or `"byRole"`, which is bilinear. With `"byRole"`
   * and `"bicubic"`, a mask goes by nearest neighbour. The default is `"byRole"`.
   */
  interpolation?: "byRole" | "bilinear" | "nearest" | "bicubic";
  /**
   * Lets a baseline JPEG be decoded at a half, a quarter or an eighth of its size, as far as it then still has as many
   * pixels as it is to get. That is much faster for large photographs, and gives slightly softer pixels. The default is
   * `false`.
   */
  scaledDecoding?: boolean;
}

/**
 * Gives a picture another size. It is within 1 level of Pillow.
 * @param size The length of the shorter side, or `[height, width]`.
 */
export const resize: (size: number | Numbers, options?: ResizeOptions) => Step<"same"> = stepMaker("resize", "size");

export interface CenterCropOptions {
  /**
   * Where the start lies between two pixels, torchvision takes the `"even"` one, and Hugging Face rounds `"down"`. The
   * default is `"even"`.
   */
  rounding?: "even" | "down";
}

/**
 * Keeps the middle of a picture. Where the picture is smaller, it is padded with zeros.
 * @param size One side of a square, or `[height, width]`.
 */
export const centerCrop: (size: number | Numbers, options?: CenterCropOptions) => Step<"same"> = stepMaker("centerCrop", "size");

export interface RandomCropOptions {
  /**
   * Zeros to add first: one number, `[sides, top and bottom]`, or `[left, top, right, bottom]`. A sound has no top or
   * bottom. The default is `0`.
   */
  padding?: number | Numbers;
}

/**
 * Keeps a part of a picture, at a random place. Of a sound it keeps a stretch of time, and pads the end of one that is
 * shorter.
 * @param size One side of a square, or `[height, width]`. For a sound it is the samples, and for a spectrogram the
 * frames.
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
   * `"bilinear"` or `"bicubic"`, both with antialiasing; `"nearest"`; or `"byRole"`, which is bilinear. With `"byRole"`
   * and `"bicubic"`, a mask goes by nearest neighbour. The default is `"byRole"`.
   */
  interpolation?: "byRole" | "bilinear" | "nearest" | "bicubic";
  /**
   * As for `resize`. The default is `false`.
   */
  scaledDecoding?: boolean;
}

/**
 * Keeps a part of a picture with a random area and shape, and resizes it.
 * @param size One side of a square, or `[height, width]`.
 */
export const randomResizedCrop: (size: number | Numbers, options?: RandomResizedCropOptions) => Step<"same"> = stepMaker("randomResizedCrop", "size");

export interface LetterboxOptions {
  /**
   * The padding's level, or one for each channel. YOLO's is 114. The default is `0`.
   */
  fill?: number | Numbers;
  /**
   * The padding of a mask. The default is `0`.
   */
  maskFill?: number;
  /**
   * As for `resize`. The default is `"byRole"`.
   */
  interpolation?: "byRole" | "bilinear" | "nearest" | "bicubic";
  /**
   * As for `resize`. The default is `false`.
   */
  scaledDecoding?: boolean;
}

/**
 * Resizes a picture so that it just fits a size, and pads it to that size on both sides, as Pillow's `ImageOps.pad`
 * does.
 * @param size One side of a square, or `[height, width]`.
 */
export const letterbox: (size: number | Numbers, options?: LetterboxOptions) => Step<"same"> = stepMaker("letterbox", "size");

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

export interface RandomAffineOptions {
  /**
   * The furthest that it turns either way, or `[least, most]`. A picture turns clockwise. The default is `0`.
   */
  degrees?: number | Numbers;
  /**
   * The furthest that it shifts either way, as a share of its size: one number, or one for each of x, y and a volume's
   * z. The default is `0`.
   */
  translate?: number | Numbers;
  /**
   * The least and the most factor. The default is `[1, 1]`.
   */
  scale?: Numbers;
  /**
   * In degrees, as `degrees` is given. A picture is sheared along x, and with two more numbers along y too. The default
   * is `0`.
   */
  shear?: number | Numbers;
  /**
   * Unset, it is `"nearest"` for a picture, as in torchvision, and `"bilinear"` for a volume, as in MONAI. A mask
   * always goes by nearest neighbour.
   */
  interpolation?: "nearest" | "bilinear";
  /**
   * What comes in from outside: a level, or for a picture one for each channel. Unset, it is 0 for a picture, and a
   * volume is mirrored at its faces.
   */
  fill?: number | Numbers;
  /**
   * The same for a mask, wherever the others are not mirrored. The default is `0`.
   */
  maskFill?: number;
  /**
   * The chance that anything is done. The default is `1`.
   */
  p?: number;
}

/**
 * Turns, shifts, scales and shears a picture or a volume about its centre, and keeps its size. A volume has a draw of
 * its own for each axis, and becomes `float32` where it is blended.
 */
export const randomAffine: ((options?: RandomAffineOptions) => Step<"same" | "float32">) & ((degrees: number | Numbers, options?: Omit<RandomAffineOptions, "degrees">) => Step<"same" | "float32">) = stepMaker("randomAffine", "degrees?");

/**
 * Turns boxes that have a width and a height into left, top, right and bottom, as `float32`. Use it before any step
 * that moves them. It leaves the other listed fields.
 * @param from `"xywh"` where a box begins with its left and its top, as in COCO, or `"cxcywh"` where it begins with its
 * centre.
 */
export const convertBoxes: (from: "xywh" | "cxcywh") => Step<"same"> = stepMaker("convertBoxes", "from");

export interface DropEmptyBoxesOptions {
  /**
   * The least width and height that a box may have. The default is `1`.
   */
  minSize?: number;
}

/**
 * Removes the boxes that are too small, as those are that a crop has cut away, and the same rows of the other listed
 * fields. It passes over pictures.
 */
export const dropEmptyBoxes: (options?: DropEmptyBoxesOptions) => Step<"same"> = stepMaker("dropEmptyBoxes");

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
   * there, and floats that lie outside 0 to 1 beforehand are an error; but a volume of floats is not clipped.
   */
  clip?: boolean;
}

/**
 * Adds normal noise to each value of `float32`, or of `uint8`, for which the noise is multiplied by 255. Each field
 * gets noise of its own.
 */
export const gaussianNoise: (options?: GaussianNoiseOptions) => Step<"same"> = stepMaker("gaussianNoise");

export interface GaussianBlurOptions {
  /**
   * For a picture: an odd number of pixels, or `[width, height]`. Unset, the kernel reaches four sigmas either way.
   */
  kernelSize?: number | Numbers;
  /**
   * The standard deviation in pixels or voxels, or `[least, most]`. Unset, it is `[0.1, 2]` for a picture and `[0.25,
   * 1.5]` for a volume.
   */
  sigma?: number | Numbers;
  /**
   * The chance. The default is `1`.
   */
  p?: number;
}

/**
 * Blurs by a random amount. A picture is mirrored at its edges, as in torchvision. A volume has a draw of its own for
 * each axis and zeros beyond its faces, as in MONAI, and becomes `float32`.
 */
export const gaussianBlur: ((options?: GaussianBlurOptions) => Step<"same" | "float32">) & ((kernelSize: number | Numbers, options?: Omit<GaussianBlurOptions, "kernelSize">) => Step<"same" | "float32">) = stepMaker("gaussianBlur", "kernelSize?");

export interface RandAugmentOptions {
  /**
   * How many operations are drawn. The default is `2`.
   */
  numOps?: number;
  /**
   * Their strength, counted from 0. The default is `9`.
   */
  magnitude?: number;
  /**
   * How many strengths there are, from none to the most. The default is `31`.
   */
  numMagnitudeBins?: number;
  /**
   * For the operations that move pixels. A mask always goes by nearest neighbour. The default is `"nearest"`.
   */
  interpolation?: "nearest" | "bilinear";
  /**
   * What those bring in from outside: a level, or one for each channel. Unset, it is 0.
   */
  fill?: number | Numbers;
  /**
   * The same for a mask. The default is `0`.
   */
  maskFill?: number;
}

/**
 * Applies a few of fourteen operations, all at one strength, to `uint8` or to `float32` from 0 to 1. They shear, shift
 * or turn the picture, change its colours, or do nothing. Masks, boxes and points move with it.
 */
export const randAugment: (options?: RandAugmentOptions) => Step<"same"> = stepMaker("randAugment");

export interface TrivialAugmentOptions {
  /**
   * How many strengths there are, from none to the most. The default is `31`.
   */
  numMagnitudeBins?: number;
  /**
   * For the operations that move pixels. A mask always goes by nearest neighbour. The default is `"nearest"`.
   */
  interpolation?: "nearest" | "bilinear";
  /**
   * What those bring in from outside: a level, or one for each channel. Unset, it is 0.
   */
  fill?: number | Numbers;
  /**
   * The same for a mask. The default is `0`.
   */
  maskFill?: number;
}

/**
 * Applies one of `randAugment`'s operations, at a random strength, as torchvision's `TrivialAugmentWide` does.
 */
export const trivialAugment: (options?: TrivialAugmentOptions) => Step<"same"> = stepMaker("trivialAugment");

export interface RandomErasingOptions {
  /**
   * The chance. The default is `0.5`.
   */
  p?: number;
  /**
   * The least and the most of the picture's area. The default is `[0.02, 0.33]`.
   */
  scale?: Numbers;
  /**
   * The least and the most for the rectangle's height over its width. The default is `[0.3, 3.3]`.
   */
  ratio?: Numbers;
  /**
   * A level, one for each channel, or for `float32` `"random"`, which is normal noise. The default is `0`.
   */
  value?: number | Numbers | "random";
}

/**
 * Fills a rectangle of a random area and shape. It usually follows `normalize`.
 */
export const randomErasing: (options?: RandomErasingOptions) => Step<"same"> = stepMaker("randomErasing");

/**
 * Gives a picture the shape `[channels, height, width]`.
 */
export const channelsFirst: () => Step<"same"> = stepMaker("channelsFirst");

export interface MixUpOptions {
  /**
   * The number of classes, or their names. Unset, those of the dataset.
   */
  classes?: number | readonly string[];
  /**
   * Both parameters of the beta distribution that the share is drawn from. The default is `1`.
   */
  alpha?: number;
  /**
   * The chance that a batch is mixed. Its labels become vectors either way. The default is `1`.
   */
  p?: number;
}

/**
 * For `transformBatch`: blends each sample with the one before it, by one share for the batch. A class number becomes a
 * vector with a share for each class, and every listed field `float32`.
 */
export const mixUp: (options?: MixUpOptions) => Step<"float32"> = stepMaker("mixUp");

export interface CutMixOptions {
  /**
   * The number of classes, or their names. Unset, those of the dataset.
   */
  classes?: number | readonly string[];
  /**
   * Both parameters of the beta distribution that the share is drawn from. The default is `1`.
   */
  alpha?: number;
  /**
   * The chance that a batch is mixed. Its labels become vectors either way. The default is `1`.
   */
  p?: number;
}

/**
 * For `transformBatch`: gives each picture a rectangle of the one before it, the same for the whole batch. Labels are
 * blended as by `mixUp`, by the shares of the area.
 */
export const cutMix: (options?: CutMixOptions) => Step<"same" | "float32"> = stepMaker("cutMix");

export interface ZScoreOptions {
  /**
   * Goes by the values that are not 0, and leaves the zeros. The deviation is then that of their population, as in
   * MONAI. Otherwise it is that of a sample, as in TorchIO. The default is `false`.
   */
  nonzero?: boolean;
}

/**
 * Subtracts each sample's own mean, and divides by its deviation unless that is 0. It gives `float32`, and goes by the
 * finite values of all channels together.
 */
export const zScore: (options?: ZScoreOptions) => Step<"float32"> = stepMaker("zScore");

export interface RescaleOptions {
  /**
   * The lower and the upper. The default is `[0, 100]`.
   */
  percentiles?: Numbers;
  /**
   * What those become. The default is `[0, 1]`.
   */
  range?: Numbers;
  /**
   * Two fixed values in the place of the percentiles, such as a window of Hounsfield units.
   */
  from?: Numbers;
  /**
   * Whether values beyond those two are held to the range. The default is `true`.
   */
  clip?: boolean;
}

/**
 * Clips each sample to two of its own percentiles, and maps those onto a range. It gives `float32`, and goes by the
 * finite values of all channels together.
 */
export const rescale: (options?: RescaleOptions) => Step<"float32"> = stepMaker("rescale");

/**
 * Exchanges and reverses a volume's axes, so that each runs as nearly as it can in a given direction, as MONAI's
 * `Orientation` does.
 * @param orientation For x, y and z, the side that the axis runs towards: one of L and R, one of P and A, and one of I
 * and S, such as `"RAS"`.
 */
export const reorient: (orientation: string) => Step<"same"> = stepMaker("reorient", "orientation");

export interface ResampleOptions {
  /**
   * The millimetres from voxel to voxel: one number, or those along x, y and z. The grid is that of MONAI's `Spacing`.
   */
  spacing?: number | Numbers;
  /**
   * Another field of the subject, whose size and affine this one takes.
   */
  like?: string;
  /**
   * Unset, it is `"bilinear"`. A mask always goes by nearest neighbour.
   */
  interpolation?: "nearest" | "bilinear";
  /**
   * What lies outside the volume. Unset, that is its nearest voxel for `spacing`, and 0 for `like`.
   */
  fill?: number;
  /**
   * A sound's new samples a second.
   */
  rate?: number;
  /**
   * Its present ones. They are needed only where it does not come straight from a reader.
   */
  from?: number;
  /**
   * The zero crossings on each side of a sound's filter. The default is `64`.
   */
  lowpassFilterWidth?: number;
  /**
   * That filter's cutoff, as a share of half the lower rate. The default is `0.9475937167399596`.
   */
  rolloff?: number;
  /**
   * That filter's window. The default is `"kaiser"`.
   */
  window?: "kaiser" | "hann";
}

/**
 * Puts a volume on another grid, which either `spacing` or `like` gives. What is blended becomes `float32`. There is no
 * smoothing beforehand. With `rate`, it gives a sound that many samples a second, as torchaudio's `resample` does. Its
 * filter is sharper by default, so that no tone folds down: torchaudio's is 6 wide, with a rolloff of 0.99 and
 * `"hann"`.
 */
export const resample: (options?: ResampleOptions) => Step<"same" | "float32"> = stepMaker("resample");

export interface CropOrPadOptions {
  /**
   * The padding's value. A mask is padded with 0. The default is `0`.
   */
  fill?: number;
}

/**
 * Keeps the middle of a volume, and pads it on both sides where it is smaller, as MONAI's `ResizeWithPadOrCrop` does.
 * Of a sound it keeps the start, and pads the end.
 * @param size One side, or those along x, y and z. For a sound it is the samples, and for a spectrogram the frames.
 */
export const cropOrPad: (size: number | Numbers, options?: CropOrPadOptions) => Step<"same"> = stepMaker("cropOrPad", "size");

export interface CropForegroundOptions {
  /**
   * The field whose voxels decide. Unset, it is the one that is no mask, or in a subject the one that has this step.
   */
  source?: string;
  /**
   * Voxels to keep beyond each face of the box: one number, or those along x, y and z. Beyond the volume they are 0.
   * The default is `0`.
   */
  margin?: number | Numbers;
  /**
   * A voxel is foreground if it is above this in any channel. The default is `0`.
   */
  threshold?: number;
}

/**
 * Keeps the smallest box that holds all the voxels above a threshold, as MONAI's `CropForeground` does. All listed
 * volumes get the same box.
 */
export const cropForeground: (options?: CropForegroundOptions) => Step<"same"> = stepMaker("cropForeground");

export interface MelSpectrogramOptions {
  /**
   * The samples in a frame. It is even. The default is `400`.
   */
  fftSize?: number;
  /**
   * The samples from one frame to the next. Unset, it is half the window's length.
   */
  hop?: number;
  /**
   * The number of bands. The default is `128`.
   */
  mels?: number;
  /**
   * `"natural"`, or true, gives the natural logarithm, and `"decibels"` what `AmplitudeToDB` does. `"whisper"` gives
   * Whisper's features: it drops the last frame, keeps the 80 decibels below the peak, and scales those. The default is
   * `"none"`.
   */
  log?: boolean | "none" | "natural" | "decibels" | "whisper";
  /**
   * Lesser values are raised to this before the logarithm. The default is `0.0000000001`.
   */
  floor?: number;
  /**
   * The samples under the window, which lies in the middle of its frame. Unset, it is the whole frame.
   */
  windowLength?: number;
  /**
   * Where the lowest band begins, in hertz. The default is `0`.
   */
  minFrequency?: number;
  /**
   * Where the highest band ends. Unset, it is half the sample rate.
   */
  maxFrequency?: number;
  /**
   * 2 for energy, or 1 for magnitude. The default is `2`.
   */
  power?: number;
  /**
   * Whether frame t is centred on sample t × hop, with the sound mirrored at its ends. Otherwise it starts there. The
   * default is `true`.
   */
  center?: boolean;
  /**
   * HTK's formula, or the one of librosa and Whisper. The default is `"htk"`.
   */
  melScale?: "htk" | "slaney";
  /**
   * `"slaney"` gives every band the same area. The default is `"none"`.
   */
  norm?: "none" | "slaney";
  /**
   * The sound's samples a second. It is needed only where the sound does not come straight from a reader, and must
   * otherwise agree with that.
   */
  sampleRate?: number;
}

/**
 * Turns a waveform into `float32` of the shape [mels, frames], as torchaudio's `MelSpectrogram` does with its Hann
 * window. Each of several channels gets its own. Samples of `int16` count as fractions of 32,768.
 */
export const melSpectrogram: (options?: MelSpectrogramOptions) => Step<"float32"> = stepMaker("melSpectrogram");

export interface SpecAugmentOptions {
  /**
   * The number of masks along time. The default is `2`.
   */
  timeMasks?: number;
  /**
   * The limit on their frames. Unset, it is a fifth of the frames, and at most 70.
   */
  timeMask?: number;
  /**
   * The number of masks along frequency. The default is `2`.
   */
  frequencyMasks?: number;
  /**
   * The limit on their bands. Unset, it is a third of the bands, and at most 27.
   */
  frequencyMask?: number;
  /**
   * The largest share of an axis that one mask may take. The default is `1`.
   */
  p?: number;
  /**
   * What is put under the masks. Unset, it is the spectrogram's mean.
   */
  fill?: number;
}

/**
 * Hides stretches of frames and of bands in a spectrogram of the shape [mels, frames] or [channels, mels, frames], as
 * torchaudio's `SpecAugment` does. Each mask's width is drawn evenly from below its limit. It gives `float32`.
 */
export const specAugment: (options?: SpecAugmentOptions) => Step<"float32"> = stepMaker("specAugment");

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
