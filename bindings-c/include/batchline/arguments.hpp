// The arguments of steps and methods. Each becomes JSON, which the library reads and checks, and is unset if it is made from nothing.
#pragma once

#include <charconv>
#include <cmath>
#include <initializer_list>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace batchline {

/// One side of a square, or {height, width}.
struct ImageSize {
  ImageSize(size_t side) : height(side), width(side) {}
  ImageSize(size_t rows, size_t columns) : height(rows), width(columns) {}
  size_t height, width;
};

namespace detail {

inline std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code >= 0x20 && letter != '"' && letter != '\\') {
      json += letter;
    } else {
      json += {'\\', 'u', '0', '0', "0123456789abcdef"[code / 16], "0123456789abcdef"[code % 16]};
    }
  }
  return json + '"';
}

/// It has the fewest digits that give the same number back, whatever the locale.
inline std::string json_number(double number) {
  if (!std::isfinite(number)) return std::isnan(number) ? "\"NaN\"" : number > 0 ? "\"Infinity\"" : "\"-Infinity\"";
  char digits[32];
  return {digits, std::to_chars(std::begin(digits), std::end(digits), number).ptr};
}

/// Keys, each with the JSON of its value. One whose JSON is empty is left out.
using Entries = std::vector<std::pair<std::string, std::string>>;

inline std::string object_of(const Entries& entries) {
  std::string members;
  for (const auto& [key, json] : entries) {
    if (!json.empty()) members.append(members.empty() ? "" : ",").append(json_string(key)).append(":").append(json);
  }
  return "{" + members + "}";
}

template <typename Pairs>
std::string object_of_strings(const Pairs& pairs) {
  Entries entries;
  for (const auto& [key, text] : pairs) entries.emplace_back(key, json_string(text));
  return object_of(entries);
}

struct Flag {
  Flag() = default;
  Flag(bool flag) : json(flag ? "true" : "false") {}
  std::string json;
};

struct Number {
  Number() = default;
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  Number(T number) : json(json_number(static_cast<double>(number))) {}
  std::string json;
};

/// One number, several in braces, or a container of them.
struct Numbers {
  Numbers() = default;
  Numbers(ImageSize size) : Numbers(size.height, size.width) {}

  template <typename... T, typename = std::enable_if_t<(std::is_arithmetic_v<T> && ...)>>
  Numbers(T... numbers) : Numbers(std::vector<double>{static_cast<double>(numbers)...}) {}

  template <typename List, typename = decltype(static_cast<double>(*std::begin(std::declval<const List&>())))>
  Numbers(const List& numbers) {
    for (const auto number : numbers) json.append(json.empty() ? "" : ",").append(json_number(static_cast<double>(number)));
    json = "[" + json + "]";
  }

  std::string list() const { return json.empty() ? "[]" : json; }

  std::string json;
};

/// Numbers, or a name in their place.
struct NumbersOrName : Numbers {
  using Numbers::Numbers;
  NumbersOrName() = default;
  NumbersOrName(const char* name) { json = json_string(name); }
};

template <typename T>
std::string json_label(const T& label) {
  if constexpr (std::is_arithmetic_v<T>) {
    return json_number(static_cast<double>(label));
  } else {
    return json_string(label);
  }
}

/// A number or a string.
struct Label {
  Label() = default;
  template <typename T>
  Label(const T& label) : json(json_label(label)) {}
  std::string json;
};

/// What a Tokenizer becomes as an argument.
struct TokenizerFile {
  std::string json;
};

/// Numbers or strings, in braces or in a container; or a map from strings to those.
struct Labels {
  Labels() = default;
  template <typename T>
  Labels(std::initializer_list<T> labels) : Labels(std::vector<T>(labels)) {}

  template <typename List, typename = decltype(std::begin(std::declval<const List&>()))>
  Labels(const List& labels) {
    for (const auto& label : labels) json.append(json.empty() ? "" : ",").append(json_label(label));
    json = "[" + json + "]";
  }

  template <typename T>
  Labels(const std::map<std::string, T>& labels) {
    Entries entries;
    for (const auto& [key, label] : labels) entries.emplace_back(key, json_label(label));
    json = object_of(entries);
  }

  std::string json;
};

/// A name, or a constant such as BL_FLOAT32, which is that name's place among the choices.
class Choice {
 public:
  Choice() = default;
  Choice(const char* name) : json_(json_string(name)) {}
  Choice(int constant) : json_(std::to_string(constant)), constant_(constant) {}

  std::string json(std::initializer_list<const char*> names) const {
    return constant_ >= 0 && static_cast<size_t>(constant_) < names.size() ? json_string(names.begin()[constant_]) : json_;
  }

 private:
  std::string json_;
  int constant_ = -1;
};

}  // namespace detail
}  // namespace batchline
