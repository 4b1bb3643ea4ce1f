// The built-in steps.
#pragma once

#include "call.hpp"
#include "steps.generated.hpp"

namespace batchline {

/// For each column or channel.
struct Moments {
  std::vector<double> mean, std;
};

/// A list of built-in steps. It has a method for each, which steps.generated.hpp lists.
class Steps : public detail::StepMethods<Steps> {
 public:
  Steps() = default;
  Steps(const Steps& other) : steps_(detail::make<bl_steps>(bl_steps_clone, other.handle())) {}
  Steps(Steps&&) = default;

  Steps& operator=(Steps other) { return steps_ = std::move(other.steps_), *this; }

  /// Appends any step by its name in JavaScript, as bl_steps_add() does.
  Steps& add(const std::string& name, const std::string& options_json = "{}") {
    detail::check(bl_steps_add(handle(), name.c_str(), options_json.c_str()));
    return *this;
  }

  using StepMethods::normalize;

  /// By what FieldDataset::moments() gave. `fill` is the result for NaN.
  Steps& normalize(const Moments& moments, const detail::Numbers& fill = {}) {
    return normalize({}, moments.mean, moments.std, fill);
  }

  bl_steps* handle() const { return steps_.get(); }

 private:
  detail::Handle<bl_steps> steps_ = detail::make<bl_steps>(bl_steps_new);
};

}  // namespace batchline
