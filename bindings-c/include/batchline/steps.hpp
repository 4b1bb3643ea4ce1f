// The built-in steps.
#pragma once

#include <limits>

#include "call.hpp"

namespace batchline {

/// For each column or channel.
struct Moments {
  std::vector<double> mean, std;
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
