// A plain array, for programs that have no tensor type of their own.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "error.hpp"

namespace batchline {

/// A view of consecutive values.
template <typename T>
class ArrayRef {
 public:
  using value_type = T;

  ArrayRef() = default;
  ArrayRef(const T* data, size_t size) : data_(data), size_(size) {}
  /// These two last only to the end of the call that they are written in, as in `get_batch({0, 1, 2})`.
  ArrayRef(const std::initializer_list<T>& values) : ArrayRef(values.begin(), values.size()) {}
  ArrayRef(const T& only) : ArrayRef(&only, 1) {}
  ArrayRef(const std::vector<T>& values) : ArrayRef(values.data(), values.size()) {}

  const T* data() const { return data_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  const T& front() const { return data_[0]; }
  const T& back() const { return data_[size_ - 1]; }
  const T& operator[](size_t at) const { return data_[at]; }
  std::vector<T> vec() const { return {begin(), end()}; }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

/// The BL_ type of a C++ number.
template <typename T>
constexpr bl_dtype dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "a tensor holds numbers of up to 64 bits");
  constexpr int step = sizeof(T) == 1 ? 0 : sizeof(T) == 2 ? 1 : sizeof(T) == 4 ? 2 : 3;
  if (std::is_same_v<T, bool>) return BL_BOOL;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? BL_FLOAT32 : BL_FLOAT64;
  return (std::is_signed_v<T> ? BL_INT8 : BL_UINT8) + step;
}

/// A row-major array that owns its numbers.
class Tensor {
 public:
  Tensor() = default;

  /// A scalar.
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  Tensor(T value) : Tensor(&value, 1, {}) {}

  template <typename T>
  Tensor(const std::vector<T>& values) : Tensor(values, {values.size()}) {}

  template <typename T>
  Tensor(const std::vector<T>& values, std::vector<size_t> shape) : Tensor(values.data(), values.size(), std::move(shape)) {}

  template <typename T>
  Tensor(const T* values, size_t count, std::vector<size_t> shape) : dtype_(dtype_of<T>()), shape_(std::move(shape)) {
    detail::require(count == numel(), "a tensor's shape does not match its number of values", BL_ERROR_INVALID_DATA);
    const auto* first = reinterpret_cast<const unsigned char*>(values);
    bytes_.assign(first, first + count * sizeof(T));
  }

  bl_dtype dtype() const { return dtype_; }
  const std::vector<size_t>& sizes() const { return shape_; }
  size_t size(size_t axis) const { return shape_.at(axis); }
  size_t numel() const { return std::accumulate(shape_.begin(), shape_.end(), size_t{1}, std::multiplies<>()); }
  size_t nbytes() const { return bytes_.size(); }

  /// The numbers, which must be of type `T`.
  template <typename T>
  const T* data_ptr() const {
    detail::require(dtype_ == dtype_of<T>(), "the tensor holds another type");
    return reinterpret_cast<const T*>(bytes_.data());
  }

  template <typename T>
  T* data_ptr() {
    return const_cast<T*>(std::as_const(*this).data_ptr<T>());
  }

  /// A view for the C functions.
  bl_array as_array(const char* name) const { return {name, dtype_, shape_.size(), shape_.data(), bytes_.data()}; }

  friend Tensor stack(const std::vector<Tensor>& rows);
  template <typename T>
  friend std::enable_if_t<std::is_convertible_v<T, Tensor>, Tensor> stack(const std::vector<T>& rows);

 private:
  /// Appends one row to a tensor that will have `rows` of them. The first decides the type and the shape.
  void append(size_t at, size_t rows, bl_dtype dtype, ArrayRef<size_t> shape, const void* data, size_t bytes) {
    if (at == 0) {
      dtype_ = dtype;
      shape_ = {rows};
      for (size_t axis : shape) shape_.push_back(axis);
      bytes_.reserve(rows * bytes);
    }
    if (dtype != dtype_ || !std::equal(shape.begin(), shape.end(), shape_.begin() + 1, shape_.end())) {
      throw Error(BL_ERROR_INVALID_DATA, "row " + std::to_string(at) + " of the batch differs from row 0 in type or shape");
    }
    const auto* first = static_cast<const unsigned char*>(data);
    bytes_.insert(bytes_.end(), first, first + bytes);
  }

  void append(size_t at, size_t rows, const Tensor& row) {
    append(at, rows, row.dtype_, row.shape_, row.bytes_.data(), row.nbytes());
  }

  template <typename T>
  void append(size_t at, size_t rows, const std::vector<T>& row) {
    const size_t length = row.size();
    append(at, rows, dtype_of<T>(), {&length, 1}, row.data(), length * sizeof(T));
  }

  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  void append(size_t at, size_t rows, T number) {
    append(at, rows, dtype_of<T>(), {}, &number, sizeof number);
  }

  bl_dtype dtype_ = BL_FLOAT32;
  std::vector<size_t> shape_{0};
  std::vector<unsigned char> bytes_;
};

/// Joins tensors of one type and shape along a new first axis.
inline Tensor stack(const std::vector<Tensor>& rows) {
  Tensor stacked;
  for (size_t at = 0; at < rows.size(); ++at) stacked.append(at, rows.size(), rows[at]);
  return stacked;
}

/// The same for numbers, or vectors of them, which are copied only once.
template <typename T>
std::enable_if_t<std::is_convertible_v<T, Tensor>, Tensor> stack(const std::vector<T>& rows) {
  Tensor stacked;
  for (size_t at = 0; at < rows.size(); ++at) stacked.append(at, rows.size(), static_cast<const T&>(rows[at]));
  return stacked;
}

namespace example {
/// The target of an example that has none.
using NoTarget = void;
}  // namespace example

/// One sample, or a stacked batch of them. The types may be any, such as torch::Tensor.
template <typename Data = Tensor, typename Target = Tensor>
struct Example {
  using DataType = Data;
  using TargetType = Target;

  Example() = default;
  Example(Data its_data, Target its_target) : data(std::move(its_data)), target(std::move(its_target)) {}

  Data data;
  Target target;
};

template <typename Data>
struct Example<Data, example::NoTarget> {
  using DataType = Data;
  using TargetType = example::NoTarget;

  Example() = default;
  Example(Data its_data) : data(std::move(its_data)) {}

  Data data;
};

namespace detail {

/// Whether `T` is an Example of batchline's or of libtorch's.
template <typename T, typename = void>
inline constexpr bool kIsExample = false;
template <typename T>
inline constexpr bool kIsExample<T, std::void_t<typename T::DataType, typename T::TargetType, decltype(T::data)>> = true;

}  // namespace detail

using TensorExample = Example<Tensor, example::NoTarget>;

}  // namespace batchline
