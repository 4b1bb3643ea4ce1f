// The built-in steps.
#pragma once

#include <array>
#include <limits>

#include "call.hpp"

namespace batchline {

/// For each column or channel.
struct Moments {
  std::vector<double> mean, std;
};

/// One side of a square, or {height, width}.
struct ImageSize {
  ImageSize(size_t side) : height(side), width(side) {}
  ImageSize(size_t rows, size_t columns) : height(rows), width(columns) {}
  size_t height, width;
};

/// A list of built-in steps. Each method appends one; the bl_steps function of its name says what it does.
class Steps {
 public:
  Steps& normalize(double scale, double mean, double std) { return add(bl_steps_normalize, scale, mean, std); }

  Steps& normalize(double scale, const std::vector<double>& mean, const std::vector<double>& std) {
    detail::require(!mean.empty() && mean.size() == std.size(), "normalize needs a mean and a std for each channel");
    const std::vector<double> scales(mean.size(), scale);
    return add(bl_steps_normalize_channels, mean.size(), scales.data(), mean.data(), std.data(), nullptr);
  }

  /// By what FieldDataset::moments() gave. `fill` is the result for NaN.
  Steps& normalize(const Moments& moments, double fill = std::numeric_limits<double>::quiet_NaN()) {
    const auto& [mean, std] = moments;
    detail::require(!mean.empty() && mean.size() == std.size(), "normalize needs a mean and a std for each channel");
    const std::vector<double> fills(mean.size(), fill);
    return add(bl_steps_normalize_channels, mean.size(), nullptr, mean.data(), std.data(), fills.data());
  }

  Steps& cast(bl_dtype dtype) { return add(bl_steps_cast, dtype); }
  Steps& reshape(const std::vector<int64_t>& shape) { return add(bl_steps_reshape, shape.data(), shape.size()); }
  Steps& one_hot(size_t classes) { return add(bl_steps_one_hot, classes); }

  Steps& resize(size_t shorter_side, bl_interpolation how = BL_INTERPOLATE_BY_FIELD) {
    return add(bl_steps_resize_shorter, shorter_side, how);
  }

  Steps& resize(ImageSize size, bl_interpolation how = BL_INTERPOLATE_BY_FIELD) {
    return add(bl_steps_resize, size.height, size.width, how);
  }

  Steps& center_crop(ImageSize size) { return add(bl_steps_center_crop, size.height, size.width); }

  Steps& random_crop(ImageSize size, size_t padding = 0) {
    const size_t sides[] = {padding, padding, padding, padding};
    return add(bl_steps_random_crop, size.height, size.width, +sides);
  }

  Steps& random_resized_crop(ImageSize size, std::array<double, 2> scale = {0.08, 1}, std::array<double, 2> ratio = {3. / 4, 4. / 3},
                             bl_interpolation how = BL_INTERPOLATE_BY_FIELD) {
    return add(bl_steps_random_resized_crop, size.height, size.width, scale.data(), ratio.data(), how);
  }

  Steps& random_flip(const std::vector<size_t>& axes = {}, double p = 0.5) {
    return add(bl_steps_random_flip, axes.data(), axes.size(), p);
  }

  Steps& color_jitter(double brightness, double contrast = 0, double saturation = 0, double hue = 0) {
    return add(bl_steps_color_jitter, brightness, contrast, saturation, hue);
  }

  Steps& z_score() { return add(bl_steps_z_score); }

  Steps& rescale(std::array<double, 2> percentiles = {0, 100}, std::array<double, 2> range = {0, 1}) {
    return add(bl_steps_rescale, percentiles.data(), range.data());
  }

  Steps& channels_first() { return add(bl_steps_channels_first); }

  bl_steps* handle() const { return steps_.get(); }

 private:
  template <typename Function, typename... Args>
  Steps& add(Function function, Args... args) {
    detail::check(function(handle(), args...));
    return *this;
  }

  detail::Handle<bl_steps> steps_ = detail::make<bl_steps>(bl_steps_new);
};

}  // namespace batchline
