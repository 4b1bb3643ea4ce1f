// Runs any range on a thread of its own.
#pragma once

#include "adapters.hpp"
#include "loader.hpp"

namespace batchline {
namespace detail {

template <typename Range>
using RangeIterator = decltype(std::begin(std::declval<Range&>()));

template <typename Range>
using RangeItem = std::decay_t<decltype(*std::declval<RangeIterator<Range>&>())>;

/// A range as a stream of one item at a time.
template <typename Range>
class RangeStream {
 public:
  using Value = RangeItem<Range>;

  static FieldDataset adapt(Range&& range) {
    bl_stateful_callbacks callbacks = BL_STATEFUL_CALLBACKS_INIT;
    callbacks.reset = [](void* self, bl_call* call) {
      return invoke(call, [&] { static_cast<RangeStream*>(self)->at_.reset(); });
    };
    callbacks.get_batch = [](void* self, size_t, bl_call* call) {
      return invoke(call, [&] { return static_cast<RangeStream*>(self)->pull(call); });
    };
    callbacks.free_item = &destroy<Item>;
    callbacks.free = &destroy<RangeStream>;
    callbacks.user_data = new RangeStream(std::forward<Range>(range));
    return FieldDataset::make(bl_dataset_from_stateful, &callbacks);
  }

 private:
  explicit RangeStream(Range&& range) : range_(std::forward<Range>(range)) {}

  bl_status pull(bl_call* call) {
    if (at_) {
      ++*at_;
    } else {
      at_.emplace(std::begin(range_));
    }
    if (!(*at_ != std::end(range_))) return BL_END;
    // A container keeps its items. A loader's are seen only once, so they need no copy.
    if constexpr (std::is_same_v<RangeIterator<Range>, Iterator<Value>> || !std::is_copy_constructible_v<Value>) {
      return put_item<Value>(call, std::move(**at_), 1);
    } else {
      return put_item<Value>(call, **at_, 1);
    }
  }

  Range range_;
  std::optional<RangeIterator<Range>> at_;
};

}  // namespace detail

/// Runs a range ahead of its consumer, by `buffer_size` finished items and the one being made.
///
/// It refers to a range that has a name, and takes over a temporary one. Each iteration begins the range afresh.
template <typename Range>
class ThreadBuffer : public DataLoader<detail::RangeItem<Range>> {
 public:
  explicit ThreadBuffer(Range&& range, size_t buffer_size = 1, std::optional<std::chrono::milliseconds> timeout = {})
      : ThreadBuffer::DataLoader(detail::make<bl_loader>(
            bl_thread_buffer_new, detail::RangeStream<Range>::adapt(std::forward<Range>(range)).handle(),
            detail::to_c(buffer_size), detail::to_c(timeout))) {}
};

template <typename Range, typename... Rest>
ThreadBuffer(Range&&, Rest...) -> ThreadBuffer<Range>;

}  // namespace batchline
