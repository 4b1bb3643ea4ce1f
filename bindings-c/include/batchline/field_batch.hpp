// A batch of named fields.
#pragma once

#include "tensor.hpp"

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
    return ArrayRef<T>(data_ptr<T>(), bytes / sizeof(T));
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

}  // namespace batchline
