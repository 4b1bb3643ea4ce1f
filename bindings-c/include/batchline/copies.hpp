// Copies batches for `repeats`, so that changing one repeat in place changes no other.
#pragma once

#include <memory>
#include <tuple>
#include <variant>

#include "call.hpp"

namespace batchline {
namespace detail {

/// Whether `T` has a `clone()` that gives another `T`. A torch::Tensor has, and a plain copy of it shares its storage.
template <typename T, typename = void>
struct HasClone : std::false_type {};
template <typename T>
struct HasClone<T, std::void_t<decltype(std::declval<const T&>().clone())>>
    : std::is_same<std::decay_t<decltype(std::declval<const T&>().clone())>, T> {};

template <typename T>
struct CopiesItself
    : std::bool_constant<std::is_copy_constructible_v<T> && (std::is_trivially_copyable_v<T> || !std::is_aggregate_v<T>)> {};

}  // namespace detail

/// Whether `repeats` may copy a batch of type `T`. It uses `clone()` wherever that exists, also within containers, tuples
/// and Examples, and otherwise the copy constructor.
///
/// C++ cannot look into a struct of yours. Give it a `clone()` if it holds torch::Tensors or anything else whose copies
/// share memory. If it is a plain struct of containers, specialise this as std::true_type; and as std::false_type for a
/// class that only seems to be copyable.
template <typename T, typename = void>
struct is_copyable : std::disjunction<detail::HasClone<T>, detail::CopiesItself<T>> {};

template <typename T>
struct is_copyable<T, std::enable_if_t<!std::is_same_v<typename T::value_type, T>>>
    : std::disjunction<detail::HasClone<T>, std::conjunction<std::is_copy_constructible<T>, is_copyable<typename T::value_type>>> {};

template <typename... T>
struct is_copyable<std::tuple<T...>> : std::conjunction<is_copyable<T>...> {};

template <typename... T>
struct is_copyable<std::variant<T...>> : std::conjunction<is_copyable<T>...> {};

template <typename A, typename B>
struct is_copyable<std::pair<A, B>> : is_copyable<std::tuple<std::remove_const_t<A>, B>> {};

template <typename A, typename B>
struct is_copyable<Example<A, B>> : is_copyable<std::tuple<A, std::conditional_t<std::is_void_v<B>, int, B>>> {};

/// Copies of the pointer would share what it points to, unless that cannot be changed.
template <typename T>
struct is_copyable<std::shared_ptr<T>> : std::is_const<T> {};

namespace detail {

/// Gives each part of a plain copy that has a `clone()` memory of its own.
struct Unshare {
  template <typename T>
  static void in(T& value) {
    if constexpr (!std::is_const_v<T> && !std::is_arithmetic_v<T>) in(value, Prefer<3>());
  }

 private:
  /// libtorch refuses to clone a tensor that is undefined.
  template <typename T>
  static auto is_defined(const T& value, Prefer<1>) -> decltype(static_cast<bool>(value.defined())) {
    return static_cast<bool>(value.defined());
  }

  template <typename T>
  static bool is_defined(const T&, Prefer<0>) {
    return true;
  }

  template <typename T, std::enable_if_t<HasClone<T>::value && std::is_move_assignable_v<T>, int> = 0>
  static void in(T& value, Prefer<3>) {
    if (is_defined(value, Prefer<1>())) value = value.clone();
  }

  template <typename... T>
  static void in(std::tuple<T...>& values, Prefer<2>) {
    std::apply([](auto&... each) { (in(each), ...); }, values);
  }

  template <typename A, typename B>
  static void in(std::pair<A, B>& values, Prefer<2>) {
    in(values.first), in(values.second);
  }

  template <typename T>
  static void in(std::optional<T>& value, Prefer<2>) {
    if (value) in(*value);
  }

  template <typename... T>
  static void in(std::variant<T...>& value, Prefer<2>) {
    std::visit([](auto& held) { in(held); }, value);
  }

  template <typename T, std::enable_if_t<kIsExample<T>, int> = 0>
  static void in(T& example, Prefer<2>) {
    in(example.data);
    if constexpr (!std::is_void_v<typename T::TargetType>) in(example.target);
  }

  template <typename T, typename Element = typename T::value_type,
            std::enable_if_t<!std::is_arithmetic_v<Element> && !std::is_same_v<Element, T>, int> = 0>
  static auto in(T& values, Prefer<1>) -> decltype(void(values.begin())) {
    for (auto&& value : values) in(value);
  }

  template <typename T>
  static void in(T&, Prefer<0>) {}
};

template <typename T>
T deep_copy(const T& batch) {
  if constexpr (HasClone<T>::value && !(std::is_copy_constructible_v<T> && std::is_move_assignable_v<T>)) {
    return batch.clone();
  } else {
    T copy(batch);
    Unshare::in(copy);
    return copy;
  }
}

}  // namespace detail
}  // namespace batchline
