// The state of a stateful dataset or a sampler, on its way into and out of a checkpoint.
#pragma once

#include <cstring>
#include <istream>
#include <iterator>
#include <ostream>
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

/// Writes a sampler or a stateful dataset to a stream of its own, as torch::save does.
template <typename T>
void save(const T& value, std::ostream& stream) {
  OutputArchive archive;
  value.save(archive);
  detail::require(!(stream << archive.bytes()).fail(), "the state could not be written", BL_ERROR_IO);
}

template <typename T>
void load(T& value, std::istream& stream) {
  const std::string bytes(std::istreambuf_iterator<char>(stream), {});
  InputArchive archive(bytes);
  value.load(archive);
}

}  // namespace serialize

namespace detail {

/// The base of the classes whose `save` and `load` may be overridden.
class MaySave {
 public:
  virtual ~MaySave() = default;
  virtual void save(OutputArchive&) const {}
  virtual void load(InputArchive&) {}
};

std::false_type overrides_save(void (MaySave::*)(OutputArchive&) const, int);
template <typename Owner>
std::true_type overrides_save(void (Owner::*)(OutputArchive&) const, long);

/// Turns a `T`'s state into bytes and back, if it has a `save` of its own.
template <typename T, typename = void>
struct State {
  static constexpr bool kIsSaved = false;
};

template <typename T>
struct State<T, std::enable_if_t<decltype(overrides_save(&T::save, 0))::value>> {
  static constexpr bool kIsSaved = true;

  static std::string of(const T& value) {
    OutputArchive archive;
    value.save(archive);
    return archive.bytes();
  }

  static void give(T& value, std::string_view bytes) {
    InputArchive archive(bytes);
    value.load(archive);
  }
};

}  // namespace detail
}  // namespace batchline
