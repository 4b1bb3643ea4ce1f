// Generated from the definitions in core/src. `make generate` writes it anew.
#pragma once

#include "arguments.hpp"

namespace batchline::detail {

/// In the order of the constants BL_BOOL to BL_FLOAT64.
inline const std::initializer_list<const char*> kDTypeNames = {"bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float16", "float32", "float64"};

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

  /// Gives a picture another size. It is computed in `float32`, and is within 1 level of Pillow.
  /// - size: The length of the shorter side, or `[height, width]`.
  /// - interpolation: `"bilinear"` with antialiasing, `"nearest"`, or `"byRole"`, which is nearest for a mask and else
  /// bilinear. The default is `"byRole"`.
  Self& resize(const Numbers& size, const Choice& interpolation = {}) {
    return add("resize", {
        {"size", size.json},
        {"interpolation", interpolation.json({"byRole", "bilinear", "nearest"})},});
  }

  /// Keeps the middle of a picture. Where the picture is smaller, it is padded with zeros.
  /// - size: One side of a square, or `[height, width]`.
  Self& center_crop(const Numbers& size) {
    return add("centerCrop", {
        {"size", size.json},});
  }

  /// Keeps a part of a picture, at a random place.
  /// - size: One side of a square, or `[height, width]`.
  /// - padding: Zeros to add first: one number, `[sides, top and bottom]`, or `[left, top, right, bottom]`. The default
  /// is `0`.
  Self& random_crop(const Numbers& size, const Numbers& padding = {}) {
    return add("randomCrop", {
        {"size", size.json},
        {"padding", padding.json},});
  }

  /// Keeps a part of a picture with a random area and shape, and resizes it.
  /// - size: One side of a square, or `[height, width]`.
  /// - scale: The least and the most of the picture's area. The default is `[0.08, 1]`.
  /// - ratio: The least and the most for the part's width over its height. The default is `[0.75, 1.3333333333333333]`.
  /// - interpolation: `"bilinear"` with antialiasing, `"nearest"`, or `"byRole"`, which is nearest for a mask and else
  /// bilinear. The default is `"byRole"`.
  Self& random_resized_crop(const Numbers& size, const Numbers& scale = {}, const Numbers& ratio = {}, const Choice& interpolation = {}) {
    return add("randomResizedCrop", {
        {"size", size.json},
        {"scale", scale.json},
        {"ratio", ratio.json},
        {"interpolation", interpolation.json({"byRole", "bilinear", "nearest"})},});
  }

  /// Reverses each of some axes, by a draw of its own.
  /// - axes: The axes of a sample. With none, that is a picture's width, or a volume's x.
  /// - p: The chance. The default is `0.5`.
  Self& random_flip(const Numbers& axes = {}, const Number& p = {}) {
    return add("randomFlip", {
        {"axes", axes.json},
        {"p", p.json},});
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
  /// kept there, and floats that lie outside 0 to 1 beforehand are an error.
  Self& gaussian_noise(const Number& mean = {}, const Number& sigma = {}, const Flag& clip = {}) {
    return add("gaussianNoise", {
        {"mean", mean.json},
        {"sigma", sigma.json},
        {"clip", clip.json},});
  }

  /// Gives a picture the shape `[channels, height, width]`.
  Self& channels_first() {
    return add("channelsFirst", {});
  }

  /// Subtracts each sample's own mean, and divides by its deviation unless that is 0. It gives `float32`, and goes by
  /// the finite values of all channels together.
  Self& z_score() {
    return add("zScore", {});
  }

  /// Clips each sample to two of its own percentiles, and maps those onto a range. It gives `float32`, and goes by the
  /// finite values of all channels together.
  /// - percentiles: The lower and the upper. The default is `[0, 100]`.
  /// - range: What those become. The default is `[0, 1]`.
  Self& rescale(const Numbers& percentiles = {}, const Numbers& range = {}) {
    return add("rescale", {
        {"percentiles", percentiles.json},
        {"range", range.json},});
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
