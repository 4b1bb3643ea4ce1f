// What your code can learn about the call that it runs in.
#pragma once

#include <random>
#include <utility>

#include "tensor.hpp"

namespace batchline {

/// One call of your dataset, transform or sampler. It lasts until that returns.
class Call {
 public:
  explicit Call(bl_call* call) : call_(call) {}

  /// A float in [0, 1). Draw only from this, and the batches follow from the seed alone.
  double random() const {
    if (call_) return bl_call_random(call_);
    thread_local std::mt19937_64 outside_any_loader;
    return static_cast<double>(outside_any_loader() >> 11) * 0x1p-53;
  }

  /// The epoch that the result is for.
  uint64_t epoch() const { return bl_call_epoch(call_); }
  /// The sample's index in the dataset that your code was given to.
  uint64_t index() const { return bl_call_index(call_); }
  size_t worker() const { return bl_call_worker(call_); }
  /// Whether the result is no longer wanted. Slow code should then return.
  bool cancelled() const { return bl_call_cancelled(call_); }

  /// Gives a field of the sample, in a FieldDataset's callback.
  void put(const std::string& name, const Tensor& tensor) const {
    const bl_array array = tensor.as_array(name.c_str());
    bl_call_put(call_, &array);
  }

  void put_text(const std::string& name, const std::string& text) const {
    bl_call_put_text(call_, name.c_str(), text.c_str());
  }

  /// Ends one sample of a chunk.
  void next_sample() const { bl_call_next_sample(call_); }

  bl_call* handle() const { return call_; }

 private:
  bl_call* call_;
};

namespace detail {

inline thread_local bl_call* current_call = nullptr;
/// How often this thread has asked for its call. It shows whether some code depends on that.
inline thread_local uint64_t call_lookups = 0;

/// Of two overloads that both fit, the one with the higher rank is chosen.
template <int kRank>
struct Prefer : Prefer<kRank - 1> {};
template <>
struct Prefer<0> {};

/// Runs a callback's body. An exception must not cross the library, so it travels as the error's cause.
template <typename Body>
bl_status invoke(bl_call* call, Body body) noexcept {
  bl_call* const outer = std::exchange(current_call, call);
  const auto fail = [call](const char* message) {
    auto* cause = new (std::nothrow) std::exception_ptr(std::current_exception());
    return bl_call_fail(call, message, cause, cause ? &destroy_exception : nullptr);
  };
  bl_status status = BL_OK;
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
    } else {
      status = body();
    }
  } catch (const std::exception& error) {
    status = fail(error.what());
  } catch (...) {
    status = fail("an exception was thrown");
  }
  current_call = outer;
  return status;
}

}  // namespace detail

/// The call that this thread is in.
inline Call this_call() {
  ++detail::call_lookups;
  return Call(detail::current_call);
}

}  // namespace batchline
