// Samplers. The built-in ones only describe an order, which the library then computes.
#pragma once

#include <algorithm>
#include <mutex>

#include "copies.hpp"
#include "options.hpp"

namespace batchline {
namespace detail {

/// What a sampler asks of a loader.
struct Plan {
  DataLoaderOptions options;
  /// The samples to choose from, where the sampler says.
  std::optional<size_t> size = std::nullopt;
  std::optional<bl_sampler> sampler = std::nullopt;

  void order(size_t samples, bool shuffled) {
    require(options.shuffle().value_or(shuffled) == shuffled, "shuffle contradicts the sampler: give only one");
    options.shuffle(shuffled);
    size = samples;
  }

  bl_sampler& choose(bl_sampler_kind kind, size_t length, std::optional<uint64_t> count) {
    bl_sampler& chosen = sampler.emplace(bl_sampler BL_SAMPLER_INIT);
    chosen.kind = kind;
    chosen.length = length;
    chosen.count = to_c(count);
    return chosen;
  }
};

template <bool kShuffled>
struct OrderSampler {
  explicit OrderSampler(size_t samples) : size(samples) {}
  void describe(Plan& plan) const { plan.order(size, kShuffled); }
  size_t size;
};

template <bool kShuffled>
struct DistributedSampler {
  explicit DistributedSampler(size_t samples, size_t num_replicas = 1, size_t this_rank = 0, bool allow_duplicates = true)
      : size(samples), world_size(num_replicas), rank(this_rank) {
    require(allow_duplicates, "allow_duplicates is false: use drop_last, or the loader's valid() to leave out padding");
  }

  void describe(Plan& plan) const {
    require(plan.options.world_size() == 1, "world_size and a distributed sampler both set the ranks: give only one");
    plan.order(size, kShuffled);
    plan.options.world_size(world_size).rank(rank).seed(plan.options.seed().value_or(0));
  }

  size_t size, world_size, rank;
};

}  // namespace detail

inline namespace samplers {

/// The first `size` samples, in order or in a new order each epoch.
using SequentialSampler = detail::OrderSampler<false>;
using RandomSampler = detail::OrderSampler<true>;

/// The same as the options `rank` and `world_size`, with 0 as the default seed.
using DistributedSequentialSampler = detail::DistributedSampler<false>;
using DistributedRandomSampler = detail::DistributedSampler<true>;

/// The same as the option `epoch_size`.
struct StreamSampler {
  explicit StreamSampler(size_t samples) : epoch_size(samples) {}

  void describe(detail::Plan& plan) const {
    detail::require(!plan.options.epoch_size(), "epoch_size and StreamSampler both set the epoch: give only one");
    plan.options.epoch_size(epoch_size);
  }

  size_t epoch_size;
};

/// Draws each sample in proportion to its weight.
struct WeightedSampler {
  std::vector<double> weights;
  std::optional<uint64_t> count = std::nullopt;
  bool replacement = true;

  void describe(detail::Plan& plan) const {
    bl_sampler& sampler = plan.choose(BL_SAMPLER_WEIGHTED, weights.size(), count);
    sampler.weights = weights.data();
    sampler.replacement = replacement;
  }
};

/// Draws with replacement so that each label is equally likely.
struct BalancedSampler {
  std::vector<int64_t> labels;
  std::optional<uint64_t> count = std::nullopt;

  void describe(detail::Plan& plan) const { plan.choose(BL_SAMPLER_BALANCED, labels.size(), count).labels = labels.data(); }
};

/// These indices in this order, in every epoch.
struct IndexSampler {
  std::vector<uint64_t> indices;

  void describe(detail::Plan& plan) const {
    plan.choose(BL_SAMPLER_INDICES, indices.size(), std::nullopt).indices = indices.data();
  }
};

/// The base of your own sampler. Its epochs must be equally long, and only an epoch's last batch may be short.
///
/// The loader runs through it once for each epoch, when that epoch begins. The pass for epoch 0 is made already by
/// make_data_loader(), which needs its length. If its order depends only on this_call(), it is the same on every rank and
/// after a restore.
template <typename BatchRequest = std::vector<size_t>>
class Sampler {
 public:
  using BatchRequestType = BatchRequest;

  virtual ~Sampler() = default;
  virtual void reset(std::optional<size_t> new_size) = 0;
  /// The next batch's indices, or std::nullopt at the epoch's end.
  virtual std::optional<BatchRequest> next(size_t batch_size) = 0;
};

}  // namespace samplers

namespace detail {

/// Lends a sampler of the user's to the library.
template <typename Custom>
class CustomSampler {
 public:
  CustomSampler(Custom sampler, size_t batch_size) : sampler_(std::make_unique<Custom>(std::move(sampler))), batch_size_(batch_size) {}

  /// The loader that is made from `plan` then owns it.
  static void describe(std::unique_ptr<CustomSampler> self, Plan& plan) {
    require(self->batch_size_ > 0, "batch_size is 0, but takes a whole number from 1");
    bl_sampler& sampler = plan.choose(BL_SAMPLER_CUSTOM, 0, self->count());
    sampler.fill = &fill;
    sampler.free = &destroy<CustomSampler>;
    sampler.user_data = self.release();
  }

 private:
  /// Makes the first pass to learn its length, and keeps it for epoch 0.
  size_t count() {
    if constexpr (is_copyable<Custom>::value && std::is_copy_constructible_v<Custom>) {
      untouched_ = std::make_unique<Custom>(*sampler_);
    }
    const uint64_t lookups = call_lookups;
    std::vector<uint64_t> indices = drain();
    const size_t length = indices.size();
    // There is no loader yet, so a pass that has asked for its call has not followed the loader's seed.
    if (call_lookups == lookups) first_pass_ = std::move(indices);
    return length;
  }

  std::vector<uint64_t> pass_for(uint64_t epoch) {
    const std::lock_guard<std::mutex> lock(mutex_);
    std::optional<std::vector<uint64_t>> first_pass = std::exchange(first_pass_, std::nullopt);
    std::unique_ptr<Custom> untouched = std::move(untouched_);
    if (first_pass && epoch == 0) return std::move(*first_pass);
    // The first pass is of no use, so the sampler goes back to before it.
    if (untouched) sampler_ = std::move(untouched);
    return drain();
  }

  std::vector<uint64_t> drain() {
    std::vector<uint64_t> indices;
    sampler_->reset(std::nullopt);
    while (auto batch = sampler_->next(batch_size_)) {
      const bool regular = indices.size() % batch_size_ == 0 && batch->size() > 0 && batch->size() <= batch_size_;
      require(regular, "a sampler's batches must have batch_size indices, and only the last may have fewer");
      indices.insert(indices.end(), batch->begin(), batch->end());
    }
    return indices;
  }

  static bl_status fill(void* self, uint64_t* indices, size_t count, bl_call* call) {
    return invoke(call, [&] {
      const std::vector<uint64_t> drawn = static_cast<CustomSampler*>(self)->pass_for(bl_call_epoch(call));
      require(drawn.size() == count, "a sampler must give the same number of indices in every epoch");
      std::copy(drawn.begin(), drawn.end(), indices);
    });
  }

  std::unique_ptr<Custom> sampler_;
  /// Both last until the first epoch begins.
  std::unique_ptr<Custom> untouched_;
  std::optional<std::vector<uint64_t>> first_pass_;
  size_t batch_size_;
  std::mutex mutex_;
};

}  // namespace detail
}  // namespace batchline
