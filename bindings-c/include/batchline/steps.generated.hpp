// Generated from the definitions in core/src. `make generate` writes it anew.
#pragma once

#include "arguments.hpp"

namespace batchline::detail {

/// In the order of the constants BL_BOOL to BL_BFLOAT16.
inline const std::initializer_list<const char*> kDTypeNames = {"bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float16", "float32", "float64", "text", "bfloat16"};

/// Each method appends one step. An argument that is left out, or given as `{}`, has its default.
template <typename Self>
class StepMethods {
  Self& add(const char* name, const Entries& options) { return static_cast<Self*>(this)->add(name, object_of(options)); }

 public:
  /// Gives (x × scale − mean) / std as `float32`. Each option is one number, or one for each channel.
  /// - scale: Multiplies first. The default is `1`.
  /// - mean: Is then subtracted. The default is `0`.
  /// - std: Then divides. Among several channels, one that has 0 here is only centred. The default is `1`.
  /// - fill: The result for NaN. The default is `NaN`.
  Self& normalize(const Numbers& scale = {}, const Numbers& mean = {}, const Numbers& std = {}, const Numbers& fill = {}) {
    return add("normalize", {
        {"scale", scale.json},
        {"mean", mean.json},
        {"std", std.json},
        {"fill", fill.json},});
  }

  /// Converts to another type. Into an integer it drops the fraction and stops at the type's limits, and NaN gives 0.
  /// - dtype: The type.
  Self& cast(const Choice& dtype) {
    return add("cast", {
        {"dtype", dtype.json(kDTypeNames)},});
  }

  /// Gives each sample another shape.
  /// - shape: One axis may be -1, for whatever is left.
  Self& reshape(const Numbers& shape) {
    return add("reshape", {
        {"shape", shape.list()},});
  }

  /// Turns each label into `float32` zeros with a one in its place, along a new last axis.
  /// - classes: The number of classes, or their names.
  Self& one_hot(const Number& classes) {
    return add("oneHot", {
        {"classes", classes.json},});
  }

  /// Gives a picture another size. It is within 1 level of Pillow.
  /// - size: The length of the shorter side, or `[height, width]`.
  /// - interpolation: `"bilinear"` or `"bicubic"`, both with antialiasing; `"nearest"`; or `"byRole"`, which is
  /// bilinear. With `"byRole"` and `"bicubic"`, a mask goes by nearest neighbour. The default is `"byRole"`.
  /// - scaled_decoding: Lets a baseline JPEG be decoded at a half, a quarter or an eighth of its size, as far as it
  /// then still has as many pixels as it is to get. That is much faster for large photographs, and gives slightly
  /// softer pixels. The default is `false`.
  Self& resize(const Numbers& size, const Choice& interpolation = {}, const Flag& scaled_decoding = {}) {
    return add("resize", {
        {"size", size.json},
        {"interpolation", interpolation.json({"byRole", "bilinear", "nearest", "bicubic"})},
        {"scaledDecoding", scaled_decoding.json},});
  }

  /// Keeps the middle of a picture. Where the picture is smaller, it is padded with zeros.
  /// - size: One side of a square, or `[height, width]`.
  /// - rounding: Where the start lies between two pixels, torchvision takes the `"even"` one, and Hugging Face rounds
  /// `"down"`. The default is `"even"`.
  Self& center_crop(const Numbers& size, const Choice& rounding = {}) {
    return add("centerCrop", {
        {"size", size.json},
        {"rounding", rounding.json({"even", "down"})},});
  }

  /// Keeps a part of a picture, at a random place. Of a sound it keeps a stretch of time, and pads the end of one that
  /// is shorter.
  /// - size: One side of a square, or `[height, width]`. For a sound it is the samples, and for a spectrogram the
  /// frames.
  /// - padding: Zeros to add first: one number, `[sides, top and bottom]`, or `[left, top, right, bottom]`. A sound has
  /// no top or bottom. The default is `0`.
  Self& random_crop(const Numbers& size, const Numbers& padding = {}) {
    return add("randomCrop", {
        {"size", size.json},
        {"padding", padding.json},});
  }

  /// Keeps a part of a picture with a random area and shape, and resizes it.
  /// - size: One side of a square, or `[height, width]`.
  /// - scale: The least and the most of the picture's area. The default is `[0.08, 1]`.
  /// - ratio: The least and the most for the part's width over its height. The default is `[0.75, 1.3333333333333333]`.
  /// - interpolation: `"bilinear"` or `"bicubic"`, both with antialiasing; `"nearest"`; or `"byRole"`, which is
  /// bilinear. With `"byRole"` and `"bicubic"`, a mask goes by nearest neighbour. The default is `"byRole"`.
  /// - scaled_decoding: As for `resize`. The default is `false`.
  Self& random_resized_crop(const Numbers& size, const Numbers& scale = {}, const Numbers& ratio = {}, const Choice& interpolation = {}, const Flag& scaled_decoding = {}) {
    return add("randomResizedCrop", {
        {"size", size.json},
        {"scale", scale.json},
        {"ratio", ratio.json},
        {"interpolation", interpolation.json({"byRole", "bilinear", "nearest", "bicubic"})},
        {"scaledDecoding", scaled_decoding.json},});
  }

  /// Resizes a picture so that it just fits a size, and pads it to that size on both sides, as Pillow's `ImageOps.pad`
  /// does.
  /// - size: One side of a square, or `[height, width]`.
  /// - fill: The padding's level, or one for each channel. YOLO's is 114. The default is `0`.
  /// - mask_fill: The padding of a mask. The default is `0`.
  /// - interpolation: As for `resize`. The default is `"byRole"`.
  /// - scaled_decoding: As for `resize`. The default is `false`.
  Self& letterbox(const Numbers& size, const Numbers& fill = {}, const Number& mask_fill = {}, const Choice& interpolation = {}, const Flag& scaled_decoding = {}) {
    return add("letterbox", {
        {"size", size.json},
        {"fill", fill.json},
        {"maskFill", mask_fill.json},
        {"interpolation", interpolation.json({"byRole", "bilinear", "nearest", "bicubic"})},
        {"scaledDecoding", scaled_decoding.json},});
  }

  /// Reverses each of some axes, by a draw of its own.
  /// - axes: The axes of a sample. With none, that is a picture's width, or a volume's x.
  /// - p: The chance. The default is `0.5`.
  Self& random_flip(const Numbers& axes = {}, const Number& p = {}) {
    return add("randomFlip", {
        {"axes", axes.json},
        {"p", p.json},});
  }

  /// Turns, shifts, scales and shears a picture or a volume about its centre, and keeps its size. A volume has a draw
  /// of its own for each axis, and becomes `float32` where it is blended.
  /// - degrees: The furthest that it turns either way, or `[least, most]`. A picture turns clockwise. The default is
  /// `0`.
  /// - translate: The furthest that it shifts either way, as a share of its size: one number, or one for each of x, y
  /// and a volume's z. The default is `0`.
  /// - scale: The least and the most factor. The default is `[1, 1]`.
  /// - shear: In degrees, as `degrees` is given. A picture is sheared along x, and with two more numbers along y too.
  /// The default is `0`.
  /// - interpolation: Unset, it is `"nearest"` for a picture, as in torchvision, and `"bilinear"` for a volume, as in
  /// MONAI. A mask always goes by nearest neighbour.
  /// - fill: What comes in from outside: a level, or for a picture one for each channel. Unset, it is 0 for a picture,
  /// and a volume is mirrored at its faces.
  /// - mask_fill: The same for a mask, wherever the others are not mirrored. The default is `0`.
  /// - p: The chance that anything is done. The default is `1`.
  Self& random_affine(const Numbers& degrees = {}, const Numbers& translate = {}, const Numbers& scale = {}, const Numbers& shear = {}, const Choice& interpolation = {}, const Numbers& fill = {}, const Number& mask_fill = {}, const Number& p = {}) {
    return add("randomAffine", {
        {"degrees", degrees.json},
        {"translate", translate.json},
        {"scale", scale.json},
        {"shear", shear.json},
        {"interpolation", interpolation.json({"nearest", "bilinear"})},
        {"fill", fill.json},
        {"maskFill", mask_fill.json},
        {"p", p.json},});
  }

  /// Turns boxes that have a width and a height into left, top, right and bottom, as `float32`. Use it before any step
  /// that moves them. It leaves the other listed fields.
  /// - from: `"xywh"` where a box begins with its left and its top, as in COCO, or `"cxcywh"` where it begins with its
  /// centre.
  Self& convert_boxes(const Choice& from) {
    return add("convertBoxes", {
        {"from", from.json({"xywh", "cxcywh"})},});
  }

  /// Removes the boxes that are too small, as those are that a crop has cut away, and the same rows of the other listed
  /// fields. It passes over pictures.
  /// - min_size: The least width and height that a box may have. The default is `1`.
  Self& drop_empty_boxes(const Number& min_size = {}) {
    return add("dropEmptyBoxes", {
        {"minSize", min_size.json},});
  }

  /// Changes the colours of `uint8`, or of `float32` from 0 to 1, in a random order. Each option is the furthest that
  /// it may stray from no change, or `[least, most]`.
  /// - brightness: A factor, of which 0 gives black. The default is `0`.
  /// - contrast: A factor, of which 0 gives one grey. The default is `0`.
  /// - saturation: A factor, of which 0 gives greys. The default is `0`.
  /// - hue: In whole turns, from -0.5 to 0.5. The default is `0`.
  Self& color_jitter(const Numbers& brightness = {}, const Numbers& contrast = {}, const Numbers& saturation = {}, const Numbers& hue = {}) {
    return add("colorJitter", {
        {"brightness", brightness.json},
        {"contrast", contrast.json},
        {"saturation", saturation.json},
        {"hue", hue.json},});
  }

  /// Gives 0.2989 R + 0.587 G + 0.114 B, for `uint8` or for `float32` from 0 to 1. A picture that is grey already keeps
  /// its levels.
  /// - channels: 1, or 3 that are equal. The default is `1`.
  Self& grayscale(const Number& channels = {}) {
    return add("grayscale", {
        {"channels", channels.json},});
  }

  /// Adds normal noise to each value of `float32`, or of `uint8`, for which the noise is multiplied by 255. Each field
  /// gets noise of its own.
  /// - mean: The noise's mean. The default is `0`.
  /// - sigma: Its standard deviation. The default is `0.1`.
  /// - clip: Whether to keep the result from 0 to 1, or from 0 to 255. Without that, `uint8` wraps round. Unset, it is
  /// kept there, and floats that lie outside 0 to 1 beforehand are an error; but a volume of floats is not clipped.
  Self& gaussian_noise(const Number& mean = {}, const Number& sigma = {}, const Flag& clip = {}) {
    return add("gaussianNoise", {
        {"mean", mean.json},
        {"sigma", sigma.json},
        {"clip", clip.json},});
  }

  /// Blurs by a random amount. A picture is mirrored at its edges, as in torchvision. A volume has a draw of its own
  /// for each axis and zeros beyond its faces, as in MONAI, and becomes `float32`.
  /// - kernel_size: For a picture: an odd number of pixels, or `[width, height]`. Unset, the kernel reaches four sigmas
  /// either way.
  /// - sigma: The standard deviation in pixels or voxels, or `[least, most]`. Unset, it is `[0.1, 2]` for a picture and
  /// `[0.25, 1.5]` for a volume.
  /// - p: The chance. The default is `1`.
  Self& gaussian_blur(const Numbers& kernel_size = {}, const Numbers& sigma = {}, const Number& p = {}) {
    return add("gaussianBlur", {
        {"kernelSize", kernel_size.json},
        {"sigma", sigma.json},
        {"p", p.json},});
  }

  /// Applies a few of fourteen operations, all at one strength, to `uint8` or to `float32` from 0 to 1. They shear,
  /// shift or turn the picture, change its colours, or do nothing. Masks, boxes and points move with it.
  /// - num_ops: How many operations are drawn. The default is `2`.
  /// - magnitude: Their strength, counted from 0. The default is `9`.
  /// - num_magnitude_bins: How many strengths there are, from none to the most. The default is `31`.
  /// - interpolation: For the operations that move pixels. A mask always goes by nearest neighbour. The default is
  /// `"nearest"`.
  /// - fill: What those bring in from outside: a level, or one for each channel. Unset, it is 0.
  /// - mask_fill: The same for a mask. The default is `0`.
  Self& rand_augment(const Number& num_ops = {}, const Number& magnitude = {}, const Number& num_magnitude_bins = {}, const Choice& interpolation = {}, const Numbers& fill = {}, const Number& mask_fill = {}) {
    return add("randAugment", {
        {"numOps", num_ops.json},
        {"magnitude", magnitude.json},
        {"numMagnitudeBins", num_magnitude_bins.json},
        {"interpolation", interpolation.json({"nearest", "bilinear"})},
        {"fill", fill.json},
        {"maskFill", mask_fill.json},});
  }

  /// Applies one of `randAugment`'s operations, at a random strength, as torchvision's `TrivialAugmentWide` does.
  /// - num_magnitude_bins: How many strengths there are, from none to the most. The default is `31`.
  /// - interpolation: For the operations that move pixels. A mask always goes by nearest neighbour. The default is
  /// `"nearest"`.
  /// - fill: What those bring in from outside: a level, or one for each channel. Unset, it is 0.
  /// - mask_fill: The same for a mask. The default is `0`.
  Self& trivial_augment(const Number& num_magnitude_bins = {}, const Choice& interpolation = {}, const Numbers& fill = {}, const Number& mask_fill = {}) {
    return add("trivialAugment", {
        {"numMagnitudeBins", num_magnitude_bins.json},
        {"interpolation", interpolation.json({"nearest", "bilinear"})},
        {"fill", fill.json},
        {"maskFill", mask_fill.json},});
  }

  /// Fills a rectangle of a random area and shape. It usually follows `normalize`.
  /// - p: The chance. The default is `0.5`.
  /// - scale: The least and the most of the picture's area. The default is `[0.02, 0.33]`.
  /// - ratio: The least and the most for the rectangle's height over its width. The default is `[0.3, 3.3]`.
  /// - value: A level, one for each channel, or for `float32` `"random"`, which is normal noise. The default is `0`.
  Self& random_erasing(const Number& p = {}, const Numbers& scale = {}, const Numbers& ratio = {}, const NumbersOrName& value = {}) {
    return add("randomErasing", {
        {"p", p.json},
        {"scale", scale.json},
        {"ratio", ratio.json},
        {"value", value.json},});
  }

  /// Gives a picture the shape `[channels, height, width]`.
  Self& channels_first() {
    return add("channelsFirst", {});
  }

  /// For `transformBatch`: blends each sample with the one before it, by one share for the batch. A class number
  /// becomes a vector with a share for each class, and every listed field `float32`.
  /// - classes: The number of classes, or their names. Unset, those of the dataset.
  /// - alpha: Both parameters of the beta distribution that the share is drawn from. The default is `1`.
  /// - p: The chance that a batch is mixed. Its labels become vectors either way. The default is `1`.
  Self& mix_up(const Number& classes = {}, const Number& alpha = {}, const Number& p = {}) {
    return add("mixUp", {
        {"classes", classes.json},
        {"alpha", alpha.json},
        {"p", p.json},});
  }

  /// For `transformBatch`: gives each picture a rectangle of the one before it, the same for the whole batch. Labels
  /// are blended as by `mixUp`, by the shares of the area.
  /// - classes: The number of classes, or their names. Unset, those of the dataset.
  /// - alpha: Both parameters of the beta distribution that the share is drawn from. The default is `1`.
  /// - p: The chance that a batch is mixed. Its labels become vectors either way. The default is `1`.
  Self& cut_mix(const Number& classes = {}, const Number& alpha = {}, const Number& p = {}) {
    return add("cutMix", {
        {"classes", classes.json},
        {"alpha", alpha.json},
        {"p", p.json},});
  }

  /// Subtracts each sample's own mean, and divides by its deviation unless that is 0. It gives `float32`, and goes by
  /// the finite values of all channels together.
  /// - nonzero: Goes by the values that are not 0, and leaves the zeros. The deviation is then that of their
  /// population, as in MONAI. Otherwise it is that of a sample, as in TorchIO. The default is `false`.
  Self& z_score(const Flag& nonzero = {}) {
    return add("zScore", {
        {"nonzero", nonzero.json},});
  }

  /// Clips each sample to two of its own percentiles, and maps those onto a range. It gives `float32`, and goes by the
  /// finite values of all channels together.
  /// - percentiles: The lower and the upper. The default is `[0, 100]`.
  /// - range: What those become. The default is `[0, 1]`.
  /// - from: Two fixed values in the place of the percentiles, such as a window of Hounsfield units.
  /// - clip: Whether values beyond those two are held to the range. The default is `true`.
  Self& rescale(const Numbers& percentiles = {}, const Numbers& range = {}, const Numbers& from = {}, const Flag& clip = {}) {
    return add("rescale", {
        {"percentiles", percentiles.json},
        {"range", range.json},
        {"from", from.json},
        {"clip", clip.json},});
  }

  /// Exchanges and reverses a volume's axes, so that each runs as nearly as it can in a given direction, as MONAI's
  /// `Orientation` does.
  /// - orientation: For x, y and z, the side that the axis runs towards: one of L and R, one of P and A, and one of I
  /// and S, such as `"RAS"`.
  Self& reorient(const Label& orientation) {
    return add("reorient", {
        {"orientation", orientation.json},});
  }

  /// Puts a volume on another grid, which either `spacing` or `like` gives. What is blended becomes `float32`. There is
  /// no smoothing beforehand. With `rate`, it gives a sound that many samples a second, as torchaudio's `resample`
  /// does. Its filter is sharper by default, so that no tone folds down: torchaudio's is 6 wide, with a rolloff of 0.99
  /// and `"hann"`.
  /// - spacing: The millimetres from voxel to voxel: one number, or those along x, y and z. The grid is that of MONAI's
  /// `Spacing`.
  /// - like: Another field of the subject, whose size and affine this one takes.
  /// - interpolation: Unset, it is `"bilinear"`. A mask always goes by nearest neighbour.
  /// - fill: What lies outside the volume. Unset, that is its nearest voxel for `spacing`, and 0 for `like`.
  /// - rate: A sound's new samples a second.
  /// - from: Its present ones. They are needed only where it does not come straight from a reader.
  /// - lowpass_filter_width: The zero crossings on each side of a sound's filter. The default is `64`.
  /// - rolloff: That filter's cutoff, as a share of half the lower rate. The default is `0.9475937167399596`.
  /// - window: That filter's window. The default is `"kaiser"`.
  Self& resample(const Numbers& spacing = {}, const Label& like = {}, const Choice& interpolation = {}, const Number& fill = {}, const Number& rate = {}, const Number& from = {}, const Number& lowpass_filter_width = {}, const Number& rolloff = {}, const Choice& window = {}) {
    return add("resample", {
        {"spacing", spacing.json},
        {"like", like.json},
        {"interpolation", interpolation.json({"nearest", "bilinear"})},
        {"fill", fill.json},
        {"rate", rate.json},
        {"from", from.json},
        {"lowpassFilterWidth", lowpass_filter_width.json},
        {"rolloff", rolloff.json},
        {"window", window.json({"kaiser", "hann"})},});
  }

  /// Keeps the middle of a volume, and pads it on both sides where it is smaller, as MONAI's `ResizeWithPadOrCrop`
  /// does. Of a sound it keeps the start, and pads the end.
  /// - size: One side, or those along x, y and z. For a sound it is the samples, and for a spectrogram the frames.
  /// - fill: The padding's value. A mask is padded with 0. The default is `0`.
  Self& crop_or_pad(const Numbers& size, const Number& fill = {}) {
    return add("cropOrPad", {
        {"size", size.json},
        {"fill", fill.json},});
  }

  /// Keeps the smallest box that holds all the voxels above a threshold, as MONAI's `CropForeground` does. All listed
  /// volumes get the same box.
  /// - source: The field whose voxels decide. Unset, it is the one that is no mask, or in a subject the one that has
  /// this step.
  /// - margin: Voxels to keep beyond each face of the box: one number, or those along x, y and z. Beyond the volume
  /// they are 0. The default is `0`.
  /// - threshold: A voxel is foreground if it is above this in any channel. The default is `0`.
  Self& crop_foreground(const Label& source = {}, const Numbers& margin = {}, const Number& threshold = {}) {
    return add("cropForeground", {
        {"source", source.json},
        {"margin", margin.json},
        {"threshold", threshold.json},});
  }

  /// Turns a waveform into `float32` of the shape [mels, frames], as torchaudio's `MelSpectrogram` does with its Hann
  /// window. Each of several channels gets its own. Samples of `int16` count as fractions of 32,768.
  /// - fft_size: The samples in a frame. It is even. The default is `400`.
  /// - hop: The samples from one frame to the next. Unset, it is half the window's length.
  /// - mels: The number of bands. The default is `128`.
  /// - log: `"natural"`, or true, gives the natural logarithm, and `"decibels"` what `AmplitudeToDB` does. `"whisper"`
  /// gives Whisper's features: it drops the last frame, keeps the 80 decibels below the peak, and scales those. The
  /// default is `"none"`.
  /// - floor: Lesser values are raised to this before the logarithm. The default is `0.0000000001`.
  /// - window_length: The samples under the window, which lies in the middle of its frame. Unset, it is the whole
  /// frame.
  /// - min_frequency: Where the lowest band begins, in hertz. The default is `0`.
  /// - max_frequency: Where the highest band ends. Unset, it is half the sample rate.
  /// - power: 2 for energy, or 1 for magnitude. The default is `2`.
  /// - center: Whether frame t is centred on sample t × hop, with the sound mirrored at its ends. Otherwise it starts
  /// there. The default is `true`.
  /// - mel_scale: HTK's formula, or the one of librosa and Whisper. The default is `"htk"`.
  /// - norm: `"slaney"` gives every band the same area. The default is `"none"`.
  /// - sample_rate: The sound's samples a second. It is needed only where the sound does not come straight from a
  /// reader, and must otherwise agree with that.
  Self& mel_spectrogram(const Number& fft_size = {}, const Number& hop = {}, const Number& mels = {}, const Choice& log = {}, const Number& floor = {}, const Number& window_length = {}, const Number& min_frequency = {}, const Number& max_frequency = {}, const Number& power = {}, const Flag& center = {}, const Choice& mel_scale = {}, const Choice& norm = {}, const Number& sample_rate = {}) {
    return add("melSpectrogram", {
        {"fftSize", fft_size.json},
        {"hop", hop.json},
        {"mels", mels.json},
        {"log", log.json({"none", "natural", "decibels", "whisper"})},
        {"floor", floor.json},
        {"windowLength", window_length.json},
        {"minFrequency", min_frequency.json},
        {"maxFrequency", max_frequency.json},
        {"power", power.json},
        {"center", center.json},
        {"melScale", mel_scale.json({"htk", "slaney"})},
        {"norm", norm.json({"none", "slaney"})},
        {"sampleRate", sample_rate.json},});
  }

  /// Hides stretches of frames and of bands in a spectrogram of the shape [mels, frames] or [channels, mels, frames],
  /// as torchaudio's `SpecAugment` does. Each mask's width is drawn evenly from below its limit. It gives `float32`.
  /// - time_masks: The number of masks along time. The default is `2`.
  /// - time_mask: The limit on their frames. Unset, it is a fifth of the frames, and at most 70.
  /// - frequency_masks: The number of masks along frequency. The default is `2`.
  /// - frequency_mask: The limit on their bands. Unset, it is a third of the bands, and at most 27.
  /// - p: The largest share of an axis that one mask may take. The default is `1`.
  /// - fill: What is put under the masks. Unset, it is the spectrogram's mean.
  Self& spec_augment(const Number& time_masks = {}, const Number& time_mask = {}, const Number& frequency_masks = {}, const Number& frequency_mask = {}, const Number& p = {}, const Number& fill = {}) {
    return add("specAugment", {
        {"timeMasks", time_masks.json},
        {"timeMask", time_mask.json},
        {"frequencyMasks", frequency_masks.json},
        {"frequencyMask", frequency_mask.json},
        {"p", p.json},
        {"fill", fill.json},});
  }

  /// Turns text into the `int32` ids of its tokens.
  /// - tokenizer: A Hugging Face tokenizer. A pipeline holds the text of its file.
  /// - max_length: The most ids. The text is cut to leave room for the special tokens and for `end`.
  /// - special_tokens: Whether to add the tokens that the tokenizer puts around a text, such as `[CLS]`. The default is
  /// `true`.
  /// - end: A token or an id to append.
  Self& tokenize(const TokenizerFile& tokenizer, const Number& max_length = {}, const Flag& special_tokens = {}, const Label& end = {}) {
    return add("tokenize", {
        {"tokenizer", tokenizer.json},
        {"maxLength", max_length.json},
        {"specialTokens", special_tokens.json},
        {"end", end.json},});
  }
};

}  // namespace batchline::detail
