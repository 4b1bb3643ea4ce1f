// Carries batches of any type through the library.
#pragma once

#include "copies.hpp"

namespace batchline {
namespace detail {

/// Says whether a value's `nbytes()` may be called.
template <typename T>
struct Weighable {
  static bool is(const T&) { return true; }
};

/// The memory of a batch, for `memory_limit`, as far as `nbytes()`, vectors and Examples show it.
struct Weigh {
  template <typename T>
  static auto of(const T& value, Prefer<2>) -> decltype(static_cast<size_t>(value.nbytes())) {
    return Weighable<T>::is(value) ? static_cast<size_t>(value.nbytes()) : sizeof(T);
  }

  template <typename T>
  static size_t of(const std::vector<T>& values, Prefer<1>) {
    size_t bytes = 0;
    for (const T& value : values) bytes += of(value, Prefer<2>());
    return bytes;
  }

  template <typename T, typename = std::enable_if_t<kIsExample<T>>>
  static size_t of(const T& example, Prefer<1>) {
    if constexpr (std::is_void_v<typename T::TargetType>) {
      return of(example.data, Prefer<2>());
    } else {
      return of(example.data, Prefer<2>()) + of(example.target, Prefer<2>());
    }
  }

  template <typename T>
  static size_t of(const T&, Prefer<0>) {
    return sizeof(T);
  }
};

/// A stream's items change type in its transforms, so one function must be able to free any.
struct Item {
  virtual ~Item() = default;
};

template <typename T>
struct Held final : Item {
  explicit Held(T&& batch) : value(std::move(batch)) {}
  T value;
};

template <typename T>
T& held(const void* item) {
  return static_cast<Held<T>*>(static_cast<Item*>(const_cast<void*>(item)))->value;
}

template <typename T>
bl_status put_item(bl_call* call, T batch, size_t rows) {
  const size_t bytes = Weigh::of(batch, Prefer<2>());
  return bl_call_put_item(call, static_cast<Item*>(new Held<T>(std::move(batch))), rows, bytes);
}

template <typename T>
bl_copy_item_fn copier() {
  if constexpr (is_copyable<T>::value) {
    return [](const void* item, bl_call* call) { return invoke(call, [&] { return put_item<T>(call, deep_copy(held<T>(item)), 0); }); };
  } else {
    return nullptr;
  }
}

}  // namespace detail
}  // namespace batchline
