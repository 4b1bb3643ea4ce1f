// How many samples a stateful dataset's batch has, which `drop_last` and `epoch_size` need to know.
#pragma once

#include <atomic>

#include "call.hpp"

namespace batchline {

/// Specialise this to say how many samples a batch of type `T` has: `static size_t of(const T& batch)`.
///
/// Without that, it is the batch's `size()`, or the first axis of a tensor or of an Example's data.
template <typename T>
struct batch_size_of {};

namespace detail {

template <typename T>
auto stated_rows(const T& batch, Prefer<3>) -> decltype(static_cast<size_t>(batch_size_of<T>::of(batch))) {
  return static_cast<size_t>(batch_size_of<T>::of(batch));
}

template <typename T>
auto stated_rows(const T& batch, Prefer<2>) -> decltype(static_cast<size_t>(batch.size())) {
  return static_cast<size_t>(batch.size());
}

template <typename T>
std::nullopt_t stated_rows(const T&, Prefer<0>) {
  return std::nullopt;
}

template <typename T, typename = std::enable_if_t<kIsExample<T>>>
auto stated_rows(const T& batch, Prefer<1>) {
  return stated_rows(batch.data, Prefer<3>());
}

template <typename T>
auto first_axis(const T& batch, Prefer<2>) -> decltype(static_cast<size_t>(batch.size(0))) {
  return static_cast<size_t>(batch.size(0));
}

template <typename T>
std::nullopt_t first_axis(const T&, Prefer<0>) {
  return std::nullopt;
}

template <typename T, typename = std::enable_if_t<kIsExample<T>>>
auto first_axis(const T& batch, Prefer<1>) {
  return first_axis(batch.data, Prefer<2>());
}

/// Counts the samples in the batches of one dataset.
template <typename Batch>
class RowCounter {
  static constexpr bool kIsStated = std::is_same_v<decltype(stated_rows(std::declval<Batch&>(), Prefer<3>())), size_t>;
  static constexpr bool kHasAxes = std::is_same_v<decltype(first_axis(std::declval<Batch&>(), Prefer<2>())), size_t>;

 public:
  static constexpr bool kCanCount = kIsStated || kHasAxes;

  explicit RowCounter(bool is_needed) : is_needed_(is_needed) {}

  /// The samples in `batch`, for which `asked` were asked.
  size_t count(const Batch& batch, size_t asked) {
    if constexpr (kIsStated) {
      return stated_rows(batch, Prefer<3>());
    } else if constexpr (kHasAxes) {
      // A tensor may have no axis at all, or time as its first. So it is looked at only if an option needs the count,
      // and believed only once that axis has been as long as was asked.
      if (!is_needed_) return asked;
      const size_t rows = first_axis(batch, Prefer<2>());
      if (rows == asked) is_confirmed_ = true;
      require(is_confirmed_,
              "drop_last and epoch_size count samples, but this batch's first axis is not the batch size: specialise "
              "batchline::batch_size_of for its type",
              BL_ERROR_INVALID_DATA);
      return rows;
    } else {
      return asked;
    }
  }

 private:
  bool is_needed_;
  std::atomic<bool> is_confirmed_{false};
};

}  // namespace detail
}  // namespace batchline
