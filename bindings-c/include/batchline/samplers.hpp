// Samplers. The library computes the orders of the built-in ones.
#pragma once

#include <algorithm>

#include "copies.hpp"
#include "options.hpp"
#include "serialize.hpp"

namespace batchline {
inline namespace samplers {

/// The base of your own sampler.
///
/// One of indices must have equally long epochs, of which only the last batch may be short. The loader runs through it once
/// for each epoch, when that epoch begins. The pass for epoch 0 is made already by make_data_loader(), which needs its length.
/// It resumes exactly if its order depends only on this_call(), or if you override `save` and `load`.
///
/// One of any other type of request is asked batch by batch, and its loader has no checkpoints.
template <typename BatchRequest = std::vector<size_t>>
class Sampler : public detail::MaySave {
 public:
  using BatchRequestType = BatchRequest;

  virtual void reset(std::optional<size_t> new_size = std::nullopt) = 0;
  /// The next batch's request, or std::nullopt at the epoch's end.
  virtual std::optional<BatchRequest> next(size_t batch_size) = 0;
};

/// The base of a request of your own type.
struct CustomBatchRequest {
  virtual ~CustomBatchRequest() = default;
  /// The number of samples that it asks for.
  virtual size_t size() const = 0;
};

/// What a StreamSampler asks for.
struct BatchSize : CustomBatchRequest {
  explicit BatchSize(size_t samples) : samples_(samples) {}
  size_t size() const noexcept override { return samples_; }
  operator size_t() const noexcept { return samples_; }

 private:
  size_t samples_;
};

}  // namespace samplers

namespace detail {

/// What a sampler asks of a loader.
struct Plan {
  DataLoaderOptions options;
  /// The samples to choose from, where the sampler says.
  std::optional<size_t> size = std::nullopt;
  std::optional<bl_sampler> sampler = std::nullopt;
  uint64_t first_epoch = 0;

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

/// Goes through the indices that a loader with some options would give, for a program that has no loader.
class OrderCursor : public Sampler<> {
 public:
  std::optional<std::vector<size_t>> next(size_t batch_size) override {
    if (!order_) order_ = order();
    if (index_ >= order_->size()) return std::nullopt;
    const uint64_t* first = order_->data() + index_;
    const size_t count = std::min(batch_size, order_->size() - index_);
    index_ += count;
    return std::vector<size_t>(first, first + count);
  }

  void reset(std::optional<size_t> new_size = std::nullopt) override {
    size = new_size.value_or(size), index_ = 0, pass_ = next_pass_, order_.reset();
  }

  /// How many indices it has given since it was reset.
  size_t index() const noexcept { return index_; }

  void save(OutputArchive& archive) const override {
    archive.write("place", Place{size, index_, pass_, next_pass_, *options_.seed()});
  }

  void load(InputArchive& archive) override {
    Place place{};
    archive.read("place", place);
    size = place.size, index_ = place.index, pass_ = place.pass, next_pass_ = place.next_pass;
    options_.seed(place.seed), order_.reset();
  }

  size_t size;

 protected:
  OrderCursor(size_t samples, DataLoaderOptions options) : size(samples), options_(std::move(options)) {
    options_.seed(FullDataLoaderOptions(options_).seed);
  }

  DataLoaderOptions options_;
  /// The epochs whose orders it gives now, and after the next reset.
  uint64_t pass_ = 0, next_pass_ = 0;

 private:
  struct Place {
    uint64_t size, index, pass, next_pass, seed;
  };

  std::vector<uint64_t> order() const {
    const bl_options options = c_options(options_);
    const std::vector<uint8_t> bytes = bytes_from(bl_options_order, &options, uint64_t{size}, pass_);
    std::vector<uint64_t> indices(bytes.size() / sizeof(uint64_t));
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<uint8_t*>(indices.data()));
    return indices;
  }

  size_t index_ = 0;
  std::optional<std::vector<uint64_t>> order_;
};

template <bool kShuffled>
struct OrderSampler : OrderCursor {
  using BuiltIn = OrderSampler;

  explicit OrderSampler(size_t samples) : OrderCursor(samples, in_order()) {}

  void reset(std::optional<size_t> new_size = std::nullopt) override { ++next_pass_, OrderCursor::reset(new_size); }
  void describe(Plan& plan) const { plan.order(size, kShuffled); }

 private:
  static DataLoaderOptions in_order() { return kShuffled ? DataLoaderOptions().shuffle(true) : DataLoaderOptions().seed(0); }
};

template <bool kShuffled>
struct DistributedSampler : OrderCursor {
  using BuiltIn = DistributedSampler;

  explicit DistributedSampler(size_t samples, size_t num_replicas = 1, size_t rank = 0, bool allow_duplicates = true)
      : OrderCursor(samples, DataLoaderOptions().shuffle(kShuffled).seed(0).world_size(num_replicas).rank(rank)) {
    options_.allow_duplicates(allow_duplicates);
  }

  /// Chooses the order that the next reset() begins, or the epoch that a loader begins with.
  void set_epoch(size_t epoch) { next_pass_ = epoch; }
  size_t epoch() const { return next_pass_; }

  void describe(Plan& plan) const {
    DataLoaderOptions& asked = plan.options;
    require(asked.world_size() == 1, "world_size and a distributed sampler both set the ranks: give only one");
    plan.order(size, kShuffled);
    plan.first_epoch = next_pass_;
    asked.world_size(options_.world_size()).rank(options_.rank()).seed(asked.seed().value_or(*options_.seed()));
    asked.allow_duplicates(asked.allow_duplicates() && options_.allow_duplicates());
  }
};

}  // namespace detail

inline namespace samplers {

/// The first `size` samples, in order or in a new order each epoch.
using SequentialSampler = detail::OrderSampler<false>;
using RandomSampler = detail::OrderSampler<true>;

/// The same as the options `rank`, `world_size` and `allow_duplicates`, with 0 as the default seed.
using DistributedSequentialSampler = detail::DistributedSampler<false>;
using DistributedRandomSampler = detail::DistributedSampler<true>;

/// The same as the option `epoch_size`.
class StreamSampler : public Sampler<BatchSize> {
 public:
  using BuiltIn = StreamSampler;

  explicit StreamSampler(size_t samples) : epoch_size(samples) {}

  void reset(std::optional<size_t> new_size = std::nullopt) override { epoch_size = new_size.value_or(epoch_size), given_ = 0; }

  std::optional<BatchSize> next(size_t batch_size) override {
    if (given_ >= epoch_size) return std::nullopt;
    const size_t count = std::min(batch_size, epoch_size - given_);
    return given_ += count, BatchSize(count);
  }

  void save(OutputArchive& archive) const override { archive.write("given", given_); }
  void load(InputArchive& archive) override { archive.read("given", given_); }

  void describe(detail::Plan& plan) const {
    detail::require(!plan.options.epoch_size(), "epoch_size and StreamSampler both set the epoch: give only one");
    plan.options.epoch_size(epoch_size);
  }

  size_t epoch_size;

 private:
  size_t given_ = 0;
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

}  // namespace samplers
}  // namespace batchline
