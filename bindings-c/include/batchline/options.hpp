// A loader's options, as asked and as resolved.
#pragma once

#include <chrono>
#include <limits>
#include <vector>

#include "error.hpp"
#include "steps.generated.hpp"

namespace batchline {

/// In place of `workers` or `max_jobs`: let the loader choose.
inline constexpr size_t kAuto = std::numeric_limits<size_t>::max() / 2;

/// Pads one field of a FieldDataset, by default to the longest sample of its batch. The manual's page of options has the rest.
struct Pad {
  std::string field;
  double value = 0;
  /// The name of a field to add, which is true where there is data.
  std::optional<std::string> mask = std::nullopt;
  /// "end" or "start".
  detail::Choice side = {};
  detail::Numbers length = {}, multiple_of = {}, mask_axis = {};
  detail::Choice mask_dtype = {};
};

/// Makes each batch of samples whose `field` is alike in length, with at most `max_elements` in it after padding.
struct Bucket {
  std::string field;
  std::optional<uint64_t> max_elements = std::nullopt;
};

/// Gives the memory of a FieldDataset's batches. bl_allocator says when each function is called, and by which threads.
class Allocator {
 public:
  virtual ~Allocator() = default;
  /// Null, or an exception, fails the batch with BL_ERROR_MEMORY.
  virtual void* allocate(size_t bytes) = 0;
  virtual void deallocate(void* memory, size_t bytes) noexcept = 0;
};

#define BATCHLINE_OPTION(Type, name)       \
 public:                                   \
  DataLoaderOptions& name(Type value) {    \
    name##_ = std::move(value);            \
    return *this;                          \
  }                                        \
  const Type& name() const { return name##_; } \
                                           \
 private:                                  \
  Type name##_

/// What you ask of a loader. Each option has a chained setter and a getter; bl_options says what it means.
class DataLoaderOptions {
 public:
  DataLoaderOptions() = default;
  DataLoaderOptions(size_t size) : batch_size_(size) {}

  BATCHLINE_OPTION(size_t, batch_size) = 1;
  BATCHLINE_OPTION(size_t, workers) = 0;
  BATCHLINE_OPTION(std::optional<size_t>, max_jobs);
  BATCHLINE_OPTION(std::optional<std::chrono::milliseconds>, timeout);
  BATCHLINE_OPTION(bool, enforce_ordering) = true;
  BATCHLINE_OPTION(bool, drop_last) = false;
  BATCHLINE_OPTION(size_t, buffer_size) = 0;
  BATCHLINE_OPTION(std::optional<uint64_t>, epoch_size);
  BATCHLINE_OPTION(bool, uneven_ranks) = false;
  BATCHLINE_OPTION(uint64_t, repeats) = 1;
  /// Unset, it is true for indexed data with no sampler, as in libtorch, and for a stream of shards.
  BATCHLINE_OPTION(std::optional<bool>, shuffle);
  BATCHLINE_OPTION(std::optional<uint64_t>, seed);
  BATCHLINE_OPTION(uint64_t, rank) = 0;
  BATCHLINE_OPTION(uint64_t, world_size) = 1;
  BATCHLINE_OPTION(bool, allow_duplicates) = true;
  BATCHLINE_OPTION(std::vector<Pad>, pad);
  BATCHLINE_OPTION(std::optional<Bucket>, bucket);
  BATCHLINE_OPTION(std::optional<uint64_t>, memory_limit);
  BATCHLINE_OPTION(uint64_t, max_skipped) = 0;
  BATCHLINE_OPTION(bool, own_threads) = false;
  BATCHLINE_OPTION(std::shared_ptr<Allocator>, allocator);
};

#undef BATCHLINE_OPTION

namespace detail {

/// A number too large for C stays too large, and never reads as BL_UNSET.
inline int64_t to_c(std::optional<uint64_t> number) {
  if (!number) return BL_UNSET;
  return *number > uint64_t{INT64_MAX} ? INT64_MAX : static_cast<int64_t>(*number);
}

inline int64_t to_c(std::optional<std::chrono::milliseconds> time) { return time ? time->count() : BL_UNSET; }

inline std::string pad_json(const std::vector<Pad>& pads) {
  Entries fields;
  for (const Pad& pad : pads) {
    const Entries options = {{"value", json_number(pad.value)},
                             {"mask", pad.mask ? json_string(*pad.mask) : ""},
                             {"side", pad.side.json({})},
                             {"length", pad.length.json},
                             {"multipleOf", pad.multiple_of.json},
                             {"maskAxis", pad.mask_axis.json},
                             {"maskDtype", pad.mask_dtype.json(kDTypeNames)}};
    fields.emplace_back(pad.field, object_of(options));
  }
  return object_of(fields);
}

/// Draws the seed where none is set, in place of the library. torch.hpp sets it.
inline uint64_t (*draw_seed)() = nullptr;

/// The call that this is given to takes it over.
inline bl_allocator c_allocator(std::shared_ptr<Allocator> allocator) {
  using Owner = std::shared_ptr<Allocator>;
  bl_allocator own = BL_ALLOCATOR_INIT;
  own.allocate = [](void* self, size_t bytes) -> void* {
    try {
      return (*static_cast<Owner*>(self))->allocate(bytes);
    } catch (...) {
      return nullptr;
    }
  };
  own.deallocate = [](void* self, void* memory, size_t bytes) { (*static_cast<Owner*>(self))->deallocate(memory, bytes); };
  own.free = &destroy<Owner>;
  own.user_data = new Owner(std::move(allocator));
  return own;
}

/// Everything but what bl_options has pointers for.
inline bl_options c_options(const DataLoaderOptions& asked) {
  bl_options options = BL_OPTIONS_INIT;
  options.batch_size = to_c(asked.batch_size());
  options.workers = asked.workers() == kAuto ? BL_AUTO : to_c(asked.workers());
  options.max_jobs = asked.max_jobs() == kAuto ? BL_AUTO : to_c(asked.max_jobs());
  options.timeout_ms = to_c(asked.timeout());
  options.enforce_ordering = asked.enforce_ordering();
  options.drop_last = asked.drop_last();
  options.buffer_size = to_c(asked.buffer_size());
  options.epoch_size = to_c(asked.epoch_size());
  options.uneven_ranks = asked.uneven_ranks();
  options.repeats = to_c(asked.repeats());
  options.shuffle = asked.shuffle().value_or(false);
  options.seed = to_c(asked.seed());
  if (!asked.seed() && draw_seed) options.default_seed = to_c(draw_seed());
  options.allow_duplicates = asked.allow_duplicates();
  options.rank = to_c(asked.rank());
  options.world_size = to_c(asked.world_size());
  options.memory_limit = to_c(asked.memory_limit());
  options.max_skipped = to_c(asked.max_skipped());
  options.own_threads = asked.own_threads();
  return options;
}

inline bl_options resolve(const DataLoaderOptions& asked) {
  bl_options options = c_options(asked), resolved = BL_OPTIONS_INIT;
  check(bl_options_resolve(&options, &resolved));
  return resolved;
}

}  // namespace detail

/// The options with every default filled in.
struct FullDataLoaderOptions {
  /// Throws if they cannot work, as far as that can be told without a dataset.
  explicit FullDataLoaderOptions(const DataLoaderOptions& asked) : FullDataLoaderOptions(detail::resolve(asked)) {}

  explicit FullDataLoaderOptions(const bl_options& full)
      : batch_size(static_cast<size_t>(full.batch_size)),
        workers(static_cast<size_t>(full.workers)),
        max_jobs(static_cast<size_t>(full.max_jobs)),
        buffer_size(static_cast<size_t>(full.buffer_size)),
        repeats(static_cast<uint64_t>(full.repeats)),
        seed(static_cast<uint64_t>(full.seed)),
        rank(static_cast<uint64_t>(full.rank)),
        world_size(static_cast<uint64_t>(full.world_size)),
        memory_limit(static_cast<uint64_t>(full.memory_limit)),
        max_skipped(static_cast<uint64_t>(full.max_skipped)),
        enforce_ordering(full.enforce_ordering),
        drop_last(full.drop_last),
        shuffle(full.shuffle),
        uneven_ranks(full.uneven_ranks),
        allow_duplicates(full.allow_duplicates) {
    if (full.timeout_ms != BL_UNSET) timeout = std::chrono::milliseconds(full.timeout_ms);
    if (full.epoch_size != BL_UNSET) epoch_size = static_cast<uint64_t>(full.epoch_size);
  }

  size_t batch_size, workers, max_jobs, buffer_size;
  uint64_t repeats, seed, rank, world_size, memory_limit, max_skipped;
  bool enforce_ordering, drop_last, shuffle, uneven_ranks, allow_duplicates;
  std::optional<std::chrono::milliseconds> timeout;
  std::optional<uint64_t> epoch_size;
};

}  // namespace batchline
