// Datasets of named fields from your arrays, from your functions, and from other datasets.
#pragma once

#include <mutex>

#include "fields.hpp"

namespace batchline {

namespace detail {

template <typename Function>
bl_status call_with_number(void* function, uint64_t number, bl_call* call) {
  return invoke(call, [&] { (*static_cast<Function*>(function))(number, Call(call)); });
}

inline std::vector<bl_dataset*> handles(const std::vector<FieldDataset>& datasets) {
  std::vector<bl_dataset*> list;
  for (const FieldDataset& dataset : datasets) list.push_back(dataset.handle());
  return list;
}

inline std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> list;
  for (const std::string& string : strings) list.push_back(string.c_str());
  return list;
}

/// Goes through the range that `Make` gives, anew in each epoch.
template <typename Make, typename Put>
class Iterable {
 public:
  Iterable(Make make, Put put) : make_(std::move(make)), put_(std::move(put)) {}

  static bl_status reset(void* self, bl_call* call) {
    return invoke(call, [&] { static_cast<Iterable*>(self)->pass_.reset(); });
  }

  static bl_status get_batch(void* self, size_t size, bl_call* call) {
    return invoke(call, [&] { return static_cast<Iterable*>(self)->take(size, Call(call)); });
  }

 private:
  struct Pass {
    explicit Pass(Make& make) : range(make()) {}
    std::invoke_result_t<Make&> range;
    decltype(std::begin(range)) next = std::begin(range);
  };

  bl_status take(size_t size, Call call) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!pass_) pass_.emplace(make_);
    size_t count = 0;
    for (; count < size && pass_->next != std::end(pass_->range); ++count, ++pass_->next) {
      put_(*pass_->next, call);
      call.next_sample();
    }
    return count > 0 ? BL_OK : BL_END;
  }

  Make make_;
  Put put_;
  std::mutex mutex_;
  std::optional<Pass> pass_;
};

}  // namespace detail

/// Copies of named arrays. The first axis of each is the sample.
inline FieldDataset from_arrays(const std::vector<std::pair<std::string, Tensor>>& arrays) {
  std::vector<bl_array> list;
  for (const auto& [name, tensor] : arrays) list.push_back(tensor.as_array(name.c_str()));
  return FieldDataset::make(bl_dataset_from_arrays, list.data(), list.size());
}

/// The one field `name`, with a copy of each of `rows` as a sample. Their lengths may vary.
inline FieldDataset from_rows(const std::string& name, const std::vector<Tensor>& rows) {
  std::vector<bl_array> list;
  for (const Tensor& row : rows) list.push_back(row.as_array(name.c_str()));
  return FieldDataset::make(bl_dataset_from_rows, list.data(), list.size());
}

inline FieldDataset from_strings(const std::string& name, const std::vector<std::string>& strings) {
  return FieldDataset::make(bl_dataset_from_strings, name.c_str(), detail::c_strings(strings).data(), strings.size());
}

/// A stream. `make()` gives a range for each epoch, and `put(item, call)` puts the fields of one of its items.
template <typename Make, typename Put>
FieldDataset from_iterable(Make make, Put put) {
  using Source = detail::Iterable<Make, Put>;
  bl_stateful_callbacks callbacks = BL_STATEFUL_CALLBACKS_INIT;
  callbacks.user_data = new Source(std::move(make), std::move(put));
  callbacks.free = &detail::destroy<Source>;
  callbacks.get_batch = &Source::get_batch;
  callbacks.reset = &Source::reset;
  return FieldDataset::make(bl_dataset_from_stateful, &callbacks);
}

/// `get(index, call)` puts one sample's fields. Workers share it, and call it at the same time.
template <typename Get>
FieldDataset from_samples(uint64_t length, Get get) {
  bl_indexed_callbacks callbacks = BL_INDEXED_CALLBACKS_INIT;
  callbacks.user_data = new Get(std::move(get));
  callbacks.free = &detail::destroy<Get>;
  callbacks.get = &detail::call_with_number<Get>;
  return FieldDataset::make(bl_dataset_from_indexed, &callbacks, length);
}

namespace detail {

template <typename Load>
bl_chunked_callbacks chunked_callbacks(Load load) {
  bl_chunked_callbacks callbacks = BL_CHUNKED_CALLBACKS_INIT;
  callbacks.user_data = new Load(std::move(load));
  callbacks.free = &destroy<Load>;
  callbacks.load = &call_with_number<Load>;
  return callbacks;
}

}  // namespace detail

/// `load(chunk, call)` puts the `counts[chunk]` samples of a chunk. `window` samples are mixed at a time.
template <typename Load>
FieldDataset from_chunks(const std::vector<uint64_t>& counts, Load load, int64_t window = BL_UNSET) {
  const bl_chunked_callbacks callbacks = detail::chunked_callbacks(std::move(load));
  return FieldDataset::make(bl_dataset_from_chunks, &callbacks, counts.data(), counts.size(), window);
}

/// A stream of so many `chunks`, for each of which `load(chunk, call)` puts any number of samples.
template <typename Load>
FieldDataset stream_chunks(uint64_t chunks, Load load, int64_t window = BL_UNSET, int64_t interleave = BL_UNSET) {
  const bl_chunked_callbacks callbacks = detail::chunked_callbacks(std::move(load));
  return FieldDataset::make(bl_dataset_stream_chunks, &callbacks, chunks, window, interleave);
}

/// The samples of `datasets`, each in the exact share that its weight gives it. They gain the field `source`.
inline FieldDataset mix(const std::vector<FieldDataset>& datasets, const std::vector<double>& weights = {}) {
  detail::require(weights.empty() || weights.size() == datasets.size(), "mix needs a weight for each dataset");
  return FieldDataset::make(bl_dataset_mix, detail::handles(datasets).data(), weights.empty() ? nullptr : weights.data(),
                            datasets.size());
}

/// The samples of each dataset in turn.
inline FieldDataset concat(const std::vector<FieldDataset>& datasets) {
  return FieldDataset::make(bl_dataset_concat, detail::handles(datasets).data(), datasets.size());
}

/// Each sample has the fields of that sample in all of `datasets`, which are indexed and equally long.
inline FieldDataset zip(const std::vector<FieldDataset>& datasets) {
  return FieldDataset::make(bl_dataset_zip, detail::handles(datasets).data(), datasets.size());
}

}  // namespace batchline
