// Statuses as exceptions, and handles as smart pointers.
#pragma once

#include <batchline.h>

#include <exception>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace batchline {

/// An error of the library's own. An exception that your code throws on a worker is rethrown as it is.
class Error : public std::runtime_error {
 public:
  Error(bl_status kind, const std::string& message) : std::runtime_error(message), status(kind) {}

  explicit Error(const bl_error& error) : Error(error.status, error.message) {
    if (error.index >= 0) index = static_cast<uint64_t>(error.index);
    if (error.file) file = error.file;
  }

  /// One of the BL_ERROR_ values.
  bl_status status;
  /// The sample and the file, where they are known.
  std::optional<uint64_t> index;
  std::optional<std::string> file;
};

namespace detail {

template <typename T>
void destroy(void* value) {
  delete static_cast<T*>(value);
}

/// A cause that comes with this function is an exception.
inline void destroy_exception(void* cause) { delete static_cast<std::exception_ptr*>(cause); }

inline bl_status check(bl_status status) {
  if (status == BL_OK || status == BL_END) return status;
  const bl_error& error = *bl_last_error_details();
  if (error.free_cause == &destroy_exception) std::rethrow_exception(*static_cast<std::exception_ptr*>(error.cause));
  throw Error(error);
}

inline void require(bool holds, const char* message, bl_status status = BL_ERROR_INVALID_OPTION) {
  if (!holds) throw Error(status, message);
}

struct Free {
  void operator()(bl_batch* batch) const { bl_batch_free(batch); }
  void operator()(bl_dataset* dataset) const { bl_dataset_free(dataset); }
  void operator()(bl_loader* loader) const { bl_loader_free(loader); }
  void operator()(bl_stats* stats) const { bl_stats_free(stats); }
  void operator()(bl_steps* steps) const { bl_steps_free(steps); }
};

template <typename T>
using Handle = std::unique_ptr<T, Free>;

/// Calls a C function whose last argument receives a handle.
template <typename T, typename Function, typename... Args>
Handle<T> make(Function function, Args... args) {
  T* handle = nullptr;
  check(function(args..., &handle));
  return Handle<T>(handle);
}

/// Calls a C function whose last argument receives some bytes.
template <typename Function, typename... Args>
std::vector<uint8_t> bytes_from(Function function, Args... args) {
  bl_bytes bytes{};
  check(function(args..., &bytes));
  const std::unique_ptr<bl_bytes, void (*)(bl_bytes*)> owner(&bytes, bl_bytes_free);
  return {bytes.data, bytes.data + bytes.size};
}

}  // namespace detail
}  // namespace batchline
