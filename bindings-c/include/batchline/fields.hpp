// Datasets of named fields, which the library reads, transforms and stacks itself, and their batches.
#pragma once

#include <map>

#include "steps.hpp"

namespace batchline {

/// A view of one field. It lasts as long as its batch.
struct Field : bl_field {
  ArrayRef<size_t> sizes() const { return {shape, ndim}; }

  /// The numbers, which must be of type `T`; for text, `const char*`.
  template <typename T>
  T* data_ptr() const {
    if constexpr (std::is_same_v<T, const char*>) {
      detail::require(dtype == BL_TEXT, "the field holds numbers");
    } else {
      detail::require(dtype == dtype_of<T>(), "the field holds another type");
    }
    return static_cast<T*>(data);
  }

  template <typename T>
  ArrayRef<T> values() const {
    return {data_ptr<T>(), bytes / sizeof(T)};
  }
};

/// One step's fields. It outlives its loader, and its memory is reused once it and its copies are gone.
class FieldBatch {
 public:
  explicit FieldBatch(std::shared_ptr<bl_batch> batch) : batch_(std::move(batch)) {}

  Field operator[](const std::string& name) const {
    Field field{};
    detail::check(bl_batch_field(handle(), name.c_str(), &field));
    return field;
  }

  /// The field with no copy. Its consumer, such as at::fromDLPackVersioned, calls its deleter.
  DLManagedTensorVersioned* dlpack(const std::string& name) const {
    DLManagedTensorVersioned* tensor = nullptr;
    detail::check(bl_batch_dlpack(handle(), name.c_str(), &tensor));
    return tensor;
  }

  size_t size() const { return bl_batch_size(handle()); }
  /// The rows that come before the padding that evens out the ranks.
  size_t valid() const { return bl_batch_valid(handle()); }
  uint64_t epoch() const { return bl_batch_epoch(handle()); }
  ArrayRef<uint64_t> indices() const { return {bl_batch_indices(handle()), size()}; }

  /// Why each sample that is missing from the batch was left out.
  std::vector<Error> skipped() const {
    std::vector<Error> errors;
    while (const bl_error* error = bl_batch_skipped(handle(), errors.size())) errors.emplace_back(*error);
    return errors;
  }

  const bl_batch* handle() const { return batch_.get(); }

 private:
  std::shared_ptr<bl_batch> batch_;
};

/// An immutable description of data. Copying it is cheap, and each method gives a new dataset.
class FieldDataset {
 public:
  /// Takes over a dataset that was made in C.
  explicit FieldDataset(bl_dataset* dataset) : dataset_(dataset, detail::Free()) {}

  /// Calls a C function whose last argument receives a dataset.
  template <typename Function, typename... Args>
  static FieldDataset make(Function function, Args... args) {
    return FieldDataset(detail::make<bl_dataset>(function, args...).release());
  }

  std::optional<size_t> size() const {
    const int64_t length = bl_dataset_length(handle());
    return length < 0 ? std::nullopt : std::optional<size_t>(static_cast<size_t>(length));
  }

  FieldDataset transform(std::initializer_list<const char*> fields, const Steps& steps) const {
    return make(bl_dataset_transform, handle(), fields.begin(), fields.size(), steps.handle());
  }

  FieldDataset transform(const std::string& field, const Steps& steps) const { return transform({field.c_str()}, steps); }

  /// Only the named fields. A built-in dataset then neither reads nor decodes the others.
  FieldDataset select(std::initializer_list<const char*> fields) const {
    return make(bl_dataset_select, handle(), fields.begin(), fields.size());
  }

  /// Sets the role of each of some fields, such as {{"depth", "image"}}.
  FieldDataset with_roles(const std::map<std::string, std::string>& roles) const {
    detail::Entries entries;
    for (const auto& [field, role] : roles) entries.emplace_back(field, detail::json_string(role));
    return make(bl_dataset_apply, handle(), "withRoles", detail::object_of({{"roles", detail::object_of(entries)}}).c_str());
  }

  /// The fields of one sample, which last as long as this dataset. It is empty where they are not known.
  std::vector<bl_field_schema> schema() const {
    std::vector<bl_field_schema> fields;
    while (const bl_field_schema* field = bl_dataset_schema(handle(), fields.size())) fields.push_back(*field);
    return fields;
  }

  /// One batch of all the samples, with only that field.
  FieldBatch column(const std::string& name) const {
    return FieldBatch(detail::make<bl_batch>(bl_dataset_column, handle(), name.c_str()));
  }

  Moments moments(const std::string& name) const {
    const FieldBatch batch(detail::make<bl_batch>(bl_dataset_moments, handle(), name.c_str()));
    const auto mean = batch["mean"].values<double>(), std = batch["std"].values<double>();
    return {{mean.begin(), mean.end()}, {std.begin(), std.end()}};
  }

  /// An image's path within its folder, or the stem of an archive's sample. For other samples it is empty.
  std::string name(uint64_t index) const {
    size_t length = 0;
    const char* text = bl_dataset_name(handle(), index, &length);
    return {text ? text : "", length};
  }

  /// The name of each label.
  std::vector<std::string> classes() const { return names(bl_dataset_class); }
  /// The name of each place in a table's `x`.
  std::vector<std::string> features() const { return names(bl_dataset_feature); }
  std::vector<std::string> categories(const std::string& column) const { return names(bl_dataset_category, column.c_str()); }

  FieldDataset subset(const std::vector<uint64_t>& indices) const {
    return make(bl_dataset_subset, handle(), indices.data(), indices.size());
  }

  /// Random parts that share no sample. The fractions add up to 1.
  std::vector<FieldDataset> split(const std::vector<double>& fractions, uint64_t seed = 0) const {
    std::vector<bl_dataset*> parts(fractions.size() + 1);
    detail::check(bl_dataset_split(handle(), fractions.data(), fractions.size(), seed, parts.data()));
    return std::vector<FieldDataset>(parts.begin(), parts.end() - 1);
  }

  bl_dataset* handle() const { return dataset_.get(); }

 private:
  template <typename Function, typename... Args>
  std::vector<std::string> names(Function function, Args... args) const {
    std::vector<std::string> list;
    while (const char* name = function(handle(), args..., list.size())) list.emplace_back(name);
    return list;
  }

  std::shared_ptr<bl_dataset> dataset_;
};

namespace detail {

template <typename Function>
bl_status call_with_number(void* function, uint64_t number, bl_call* call) {
  return invoke(call, [&] { (*static_cast<Function*>(function))(number, Call(call)); });
}

}  // namespace detail

/// Copies of named arrays. The first axis of each is the sample.
inline FieldDataset from_arrays(const std::vector<std::pair<std::string, Tensor>>& arrays) {
  std::vector<bl_array> list;
  for (const auto& [name, tensor] : arrays) list.push_back(tensor.as_array(name.c_str()));
  return FieldDataset::make(bl_dataset_from_arrays, list.data(), list.size());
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

/// `load(chunk, call)` puts the `counts[chunk]` samples of a chunk. `window` samples are mixed at a time.
template <typename Load>
FieldDataset from_chunks(const std::vector<uint64_t>& counts, Load load, int64_t window = BL_UNSET) {
  bl_chunked_callbacks callbacks = BL_CHUNKED_CALLBACKS_INIT;
  callbacks.user_data = new Load(std::move(load));
  callbacks.free = &detail::destroy<Load>;
  callbacks.load = &detail::call_with_number<Load>;
  return FieldDataset::make(bl_dataset_from_chunks, &callbacks, counts.data(), counts.size(), window);
}

/// The samples of each dataset in turn.
inline FieldDataset concat(const std::vector<FieldDataset>& datasets) {
  std::vector<bl_dataset*> list;
  for (const FieldDataset& dataset : datasets) list.push_back(dataset.handle());
  return FieldDataset::make(bl_dataset_concat, list.data(), list.size());
}

}  // namespace batchline
