// The loader and its iterator.
#pragma once

#include <iterator>

#include "fields.hpp"
#include "items.hpp"
#include "options.hpp"
#include "serialize.hpp"

namespace batchline {
namespace detail {

/// What a sampler with a `save` of its own adds to its loader's checkpoints.
class SamplerState {
 public:
  virtual ~SamplerState() = default;
  virtual std::string save(uint64_t epoch) = 0;
  /// It takes `saved` only if `restore_loader` does not throw, and gives no order in between.
  virtual void restore(const std::string& saved, const std::function<void()>& restore_loader) = 0;
};

}  // namespace detail

template <typename Batch>
class DataLoader;

/// An input iterator over one epoch. Copies share their place.
///
/// Whatever fetches a batch may throw that batch's error. The iterator then stands before the next batch.
template <typename Batch>
class Iterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = Batch;
  using difference_type = std::ptrdiff_t;
  using pointer = Batch*;
  using reference = Batch&;

  /// The end.
  Iterator() = default;

  Batch& operator*() const {
    detail::require(!at_end(), "the iterator is past the end of its epoch", BL_ERROR_STATE);
    return *place_->batch;
  }

  Batch* operator->() const { return std::addressof(**this); }

  Iterator& operator++() {
    if (!place_ || place_->state != Place::kFailed) {
      (void)**this;
      place_->state = Place::kDue;
    }
    at_end();
    return *this;
  }

  void operator++(int) { ++*this; }

  friend bool operator==(const Iterator& a, const Iterator& b) {
    return a.place_ == b.place_ || ((!a.place_ || !b.place_) && a.at_end() && b.at_end());
  }

  friend bool operator!=(const Iterator& a, const Iterator& b) { return !(a == b); }

 private:
  friend class DataLoader<Batch>;

  struct Place {
    enum State { kDue, kFetched, kFailed } state;
    DataLoader<Batch>* loader;
    uint64_t iteration;
    std::optional<Batch> batch;
  };

  Iterator(DataLoader<Batch>* loader, uint64_t iteration) : place_(new Place{Place::kDue, loader, iteration, {}}) {}

  bool at_end() const {
    if (!place_) return true;
    Place& place = *place_;
    if (place.state != Place::kFetched) {
      place.state = Place::kFailed;
      place.batch.reset();
      const bool newest = place.iteration == place.loader->iteration_;
      detail::require(newest, "a newer iteration of this loader has ended this one", BL_ERROR_STATE);
      if (auto batch = place.loader->next()) place.batch.emplace(std::move(*batch));
      place.state = Place::kFetched;
    }
    return !place.batch;
  }

  std::shared_ptr<Place> place_;
};

/// Delivers batches, epoch after epoch, to one consumer. Destroying it cancels its work, and waits for its threads.
template <typename Batch>
class DataLoader {
 public:
  using BatchType = Batch;

  /// make_data_loader() calls this.
  explicit DataLoader(detail::Handle<bl_loader> loader, std::shared_ptr<detail::SamplerState> sampler = nullptr)
      : sampler_(std::move(sampler)), loader_(std::move(loader)) {}

  DataLoader(DataLoader&&) = default;
  DataLoader& operator=(DataLoader&&) = default;
  virtual ~DataLoader() = default;

  /// Begins an iteration. After a `break` that is the next epoch, and after an exception the rest of this one.
  Iterator<Batch> begin() {
    detail::check(bl_loader_begin(handle()));
    return {this, ++iteration_};
  }

  Iterator<Batch> end() { return {}; }

  /// The next batch, or std::nullopt at the epoch's end.
  std::optional<Batch> next() {
    bl_batch* batch = nullptr;
    if (detail::check(bl_loader_next(handle(), &batch)) == BL_END) return std::nullopt;
    valid_ = bl_batch_valid(batch);
    detail::Handle<bl_batch> owner(batch);
    if constexpr (std::is_same_v<Batch, FieldBatch>) {
      if (!bl_batch_item(batch)) return FieldBatch(std::move(owner));
    }
    return std::move(detail::held<Batch>(bl_batch_item(batch)));
  }

  /// The rows of the latest batch that come before the padding that evens out the ranks.
  size_t valid() const { return valid_; }

  /// The batches in an epoch, unless the data is stateful with no `epoch_size`.
  std::optional<uint64_t> size() const {
    const int64_t length = bl_loader_length(handle());
    return length < 0 ? std::nullopt : std::optional<uint64_t>(static_cast<uint64_t>(length));
  }

  FullDataLoaderOptions options() const {
    bl_options full = BL_OPTIONS_INIT;
    detail::check(bl_loader_options(handle(), &full));
    return FullDataLoaderOptions(full);
  }

  uint64_t epoch() const { return bl_loader_epoch(handle()); }
  /// The batches of this epoch that have been delivered.
  uint64_t position() const { return bl_loader_position(handle()); }
  void set_epoch(uint64_t epoch) { detail::check(bl_loader_set_epoch(handle(), epoch)); }

  /// A checkpoint of the place that the consumer has reached.
  std::vector<uint8_t> save() const {
    const std::vector<uint8_t> own = detail::bytes_from(bl_loader_save, handle());
    if (!sampler_) return own;
    OutputArchive archive;
    archive.write("loader", std::string(own.begin(), own.end())), archive.write("sampler", sampler_->save(epoch()));
    return {archive.bytes().begin(), archive.bytes().end()};
  }

  void restore(std::vector<uint8_t> checkpoint) {
    const std::string sampler = take_sampler(checkpoint);
    restore_with(sampler, [&] { detail::check(bl_loader_restore(handle(), checkpoint.data(), checkpoint.size())); });
  }

  /// The same from the checkpoints of all ranks. A stream then goes on with any number of ranks.
  void restore_all(std::vector<std::vector<uint8_t>> checkpoints) {
    std::string sampler;
    std::vector<bl_bytes> all;
    for (auto& checkpoint : checkpoints) sampler = take_sampler(checkpoint), all.push_back({checkpoint.data(), checkpoint.size()});
    restore_with(sampler, [&] { detail::check(bl_loader_restore_all(handle(), all.data(), all.size())); });
  }

  detail::Handle<bl_stats> stats() const { return detail::make<bl_stats>(bl_loader_stats, handle()); }

  /// With `own_threads`: serves as worker `number` until the loader is closed.
  void work(size_t number) { detail::check(bl_loader_work(handle(), number)); }

  /// Cancels all work, and waits for running calls. Any thread may call it. It throws if `patience` runs out.
  void close(std::optional<std::chrono::milliseconds> patience = std::nullopt) {
    detail::check(bl_loader_close(handle(), detail::to_c(patience)));
  }

  /// libtorch's name for close().
  void join() { close(); }

  bl_loader* handle() const { return loader_.get(); }

 private:
  friend class Iterator<Batch>;

  /// Leaves only the library's own checkpoint, and gives the sampler's part if there is one. An archive begins with the
  /// length of its first name, which the library's checkpoint never does.
  std::string take_sampler(std::vector<uint8_t>& checkpoint) const {
    std::string own, sampler;
    if (!sampler_ || checkpoint.empty() || checkpoint[0] != std::string_view("loader").size()) return sampler;
    const InputArchive archive({reinterpret_cast<const char*>(checkpoint.data()), checkpoint.size()});
    archive.read("loader", own), archive.read("sampler", sampler);
    checkpoint.assign(own.begin(), own.end());
    return sampler;
  }

  void restore_with(const std::string& sampler, const std::function<void()>& restore_loader) {
    sampler.empty() ? restore_loader() : sampler_->restore(sampler, restore_loader);
  }

  std::shared_ptr<detail::SamplerState> sampler_;
  detail::Handle<bl_loader> loader_;
  size_t valid_ = 0;
  uint64_t iteration_ = 0;
};

}  // namespace batchline
