// Carries batches of any type through the library.
#pragma once

#include <tuple>

#include "call.hpp"

namespace batchline {

/// Whether `repeats` may copy a batch of type `T`.
///
/// C++ cannot tell whether a struct's containers can be copied, and trying would not compile. So specialise this as
/// std::true_type for a plain struct of yours that can be, and as std::false_type for a class that only seems to be.
template <typename T, typename = void>
struct is_copyable
    : std::bool_constant<std::is_copy_constructible_v<T> && (std::is_trivially_copyable_v<T> || !std::is_aggregate_v<T>)> {};

template <typename T>
struct is_copyable<T, std::enable_if_t<!std::is_same_v<typename T::value_type, T>>>
    : std::conjunction<std::is_copy_constructible<T>, is_copyable<typename T::value_type>> {};

template <typename... T>
struct is_copyable<std::tuple<T...>> : std::conjunction<is_copyable<T>...> {};

template <typename A, typename B>
struct is_copyable<std::pair<A, B>> : is_copyable<std::tuple<std::remove_const_t<A>, B>> {};

template <typename A, typename B>
struct is_copyable<Example<A, B>> : is_copyable<std::tuple<A, std::conditional_t<std::is_void_v<B>, int, B>>> {};

namespace detail {

/// Of two overloads that both fit, the one with the higher rank is chosen.
template <int kRank>
struct Prefer : Prefer<kRank - 1> {};
template <>
struct Prefer<0> {};

/// The samples in a batch, where its type can tell.
template <typename T>
auto rows_of(const T& batch, Prefer<3>) -> decltype(static_cast<size_t>(batch.size())) {
  return static_cast<size_t>(batch.size());
}

template <typename T>
auto rows_of(const T& batch, Prefer<2>) -> decltype(static_cast<size_t>(batch.size(0))) {
  return static_cast<size_t>(batch.size(0));
}

template <typename T>
std::nullopt_t rows_of(const T&, Prefer<0>) {
  return std::nullopt;
}

template <typename Data, typename Target>
auto rows_of(const Example<Data, Target>& batch, Prefer<1>) {
  return rows_of(batch.data, Prefer<3>());
}

/// The memory of a batch, for `memory_limit`, as far as `nbytes()`, vectors and Examples show it.
struct Weigh {
  template <typename T>
  static auto of(const T& value, Prefer<2>) -> decltype(static_cast<size_t>(value.nbytes())) {
    return static_cast<size_t>(value.nbytes());
  }

  template <typename T>
  static size_t of(const std::vector<T>& values, Prefer<1>) {
    size_t bytes = 0;
    for (const T& value : values) bytes += of(value, Prefer<2>());
    return bytes;
  }

  template <typename Data, typename Target>
  static size_t of(const Example<Data, Target>& example, Prefer<1>) {
    if constexpr (std::is_void_v<Target>) {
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

/// Whether nothing can tell when, or on which thread, a `T` is destroyed.
template <typename T>
struct IsPlain : std::is_trivially_destructible<T> {};
template <typename T>
struct IsPlain<std::vector<T>> : std::is_trivially_destructible<T> {};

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
    return [](const void* item, bl_call* call) { return invoke(call, [&] { return put_item<T>(call, held<T>(item), 0); }); };
  } else {
    return nullptr;
  }
}

}  // namespace detail
}  // namespace batchline
