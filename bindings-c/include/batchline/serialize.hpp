// The state of a stateful dataset, on its way into and out of a checkpoint.
#pragma once

#include <cstring>
#include <string_view>
#include <type_traits>

#include "error.hpp"

namespace batchline {
inline namespace serialize {

/// Named numbers, strings and plain structs. Each name and value is stored as a 64-bit length and its bytes.
class OutputArchive {
 public:
  template <typename T>
  void write(std::string_view name, const T& value) {
    append(name);
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      append(value);
    } else {
      static_assert(std::is_trivially_copyable_v<T>, "an archive takes strings and trivially copyable values");
      append({reinterpret_cast<const char*>(&value), sizeof value});
    }
  }

  const std::string& bytes() const { return bytes_; }

 private:
  void append(std::string_view piece) {
    const uint64_t size = piece.size();
    bytes_.append(reinterpret_cast<const char*>(&size), sizeof size).append(piece);
  }

  std::string bytes_;
};

class InputArchive {
 public:
  explicit InputArchive(std::string_view bytes) : bytes_(bytes) {}

  /// Throws unless a value of that name and size was written.
  template <typename T>
  void read(std::string_view name, T& value) const {
    for (std::string_view rest = bytes_; !rest.empty();) {
      const std::string_view found = next(rest), content = next(rest);
      if (found != name) continue;
      if constexpr (std::is_same_v<T, std::string>) {
        value = content;
      } else {
        static_assert(std::is_trivially_copyable_v<T>, "an archive takes strings and trivially copyable values");
        if (content.size() != sizeof value) break;
        std::memcpy(&value, content.data(), sizeof value);
      }
      return;
    }
    throw Error(BL_ERROR_CHECKPOINT, "the checkpoint has no \"" + std::string(name) + "\" of that type");
  }

 private:
  static std::string_view next(std::string_view& rest) {
    uint64_t size = 0;
    rest.copy(reinterpret_cast<char*>(&size), sizeof size);
    const bool whole = rest.size() >= sizeof size && size <= rest.size() - sizeof size;
    detail::require(whole, "the checkpoint's state is not from an OutputArchive", BL_ERROR_CHECKPOINT);
    const std::string_view piece = rest.substr(sizeof size, size);
    rest.remove_prefix(sizeof size + size);
    return piece;
  }

  std::string_view bytes_;
};

}  // namespace serialize
}  // namespace batchline
