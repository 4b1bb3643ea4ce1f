// Lends a sampler of the user's to the library, and keeps its state in the loader's checkpoints.
#pragma once

#include <mutex>

#include "loader.hpp"
#include "samplers.hpp"

namespace batchline::detail {

template <typename Custom>
class CustomSampler final : public SamplerState {
 public:
  CustomSampler(Custom sampler, size_t batch_size) : sampler_(std::make_unique<Custom>(std::move(sampler))), batch_size_(batch_size) {}

  /// The loader that is made from `plan` then shares it.
  static void describe(std::shared_ptr<CustomSampler> self, Plan& plan) {
    require(self->batch_size_ > 0, "batch_size is 0, but takes a whole number from 1");
    bl_sampler& sampler = plan.choose(BL_SAMPLER_CUSTOM, 0, self->count());
    sampler.fill = &fill;
    sampler.free = &destroy<std::shared_ptr<CustomSampler>>;
    sampler.user_data = new std::shared_ptr<CustomSampler>(std::move(self));
  }

  std::string save(uint64_t epoch) override {
    const std::lock_guard<std::mutex> lock(mutex_);
    const bool has_begun = begun_ && begun_->epoch == epoch;
    const Mark mark = restored_ ? *restored_ : has_begun ? *begun_ : Mark{epoch, 0, state_of(untouched_ ? *untouched_ : *sampler_)};
    OutputArchive archive;
    archive.write("epoch", mark.epoch), archive.write("order", mark.order), archive.write("state", mark.state);
    return archive.bytes();
  }

  void restore(const std::string& saved, const std::function<void()>& restore_loader) override {
    Mark mark{};
    const InputArchive archive(saved);
    archive.read("epoch", mark.epoch), archive.read("order", mark.order), archive.read("state", mark.state);
    const std::lock_guard<std::mutex> lock(mutex_);
    restore_loader();
    restored_ = std::move(mark);
  }

 private:
  /// The sampler as it was at the start of an epoch.
  struct Mark {
    uint64_t epoch;
    /// A hash of the epoch's indices, if `state` is from just after that epoch's reset(). With 0 it is from before.
    uint64_t order;
    std::string state;
  };

  static std::string state_of([[maybe_unused]] const Custom& sampler) {
    if constexpr (State<Custom>::kIsSaved) return State<Custom>::of(sampler);
    return {};
  }

  /// Makes the first pass to learn its length, and keeps it for epoch 0.
  size_t count() {
    if constexpr (is_copyable<Custom>::value && std::is_copy_constructible_v<Custom>) {
      untouched_ = std::make_unique<Custom>(*sampler_);
    }
    const uint64_t lookups = call_lookups;
    sampler_->reset(std::nullopt);
    std::vector<uint64_t> indices = drain(0);
    const size_t length = indices.size();
    // There is no loader yet, so a pass that has asked for its call has not followed the loader's seed.
    if (call_lookups == lookups) {
      first_pass_ = std::move(indices);
    } else {
      begun_.reset();
    }
    return length;
  }

  std::vector<uint64_t> pass_for(uint64_t epoch) {
    const std::lock_guard<std::mutex> lock(mutex_);
    std::optional<std::vector<uint64_t>> first_pass = std::exchange(first_pass_, std::nullopt);
    std::unique_ptr<Custom> untouched = std::move(untouched_);
    if (first_pass && epoch == 0 && !restored_) return std::move(*first_pass);
    // The first pass is of no use, so the sampler goes back to before it.
    if (untouched) sampler_ = std::move(untouched);
    if (const std::optional<Mark> mark = std::exchange(restored_, std::nullopt)) {
      if constexpr (State<Custom>::kIsSaved) State<Custom>::give(*sampler_, mark->state);
      if (mark->order != 0) {
        // An empty state has not put the sampler at the start of its pass.
        if (mark->state.empty()) sampler_->reset(std::nullopt);
        std::vector<uint64_t> indices = drain(mark->epoch);
        if (mark->epoch == epoch) {
          require(begun_->order == mark->order,
                  "the sampler gives another order than when the checkpoint was saved: its save must write all that its order depends on",
                  BL_ERROR_CHECKPOINT);
          return indices;
        }
      }
    }
    sampler_->reset(std::nullopt);
    return drain(epoch);
  }

  /// All the indices of a sampler that has just been reset.
  std::vector<uint64_t> drain(uint64_t epoch) {
    std::string state = state_of(*sampler_);
    std::vector<uint64_t> indices;
    while (auto batch = sampler_->next(batch_size_)) {
      const bool regular = indices.size() % batch_size_ == 0 && batch->size() > 0 && batch->size() <= batch_size_;
      require(regular, "a sampler's batches must have batch_size indices, and only the last may have fewer");
      indices.insert(indices.end(), batch->begin(), batch->end());
    }
    // FNV-1a, since std::hash may differ between the program that saves and the one that restores.
    uint64_t hash = 0xcbf29ce484222325;
    for (const uint64_t index : indices) hash = (hash ^ index) * 0x100000001b3;
    begun_ = Mark{epoch, hash | 1, std::move(state)};
    return indices;
  }

  static bl_status fill(void* self, uint64_t* indices, size_t count, bl_call* call) {
    return invoke(call, [&] {
      const std::vector<uint64_t> drawn = (*static_cast<std::shared_ptr<CustomSampler>*>(self))->pass_for(bl_call_epoch(call));
      require(drawn.size() == count, "a sampler must give the same number of indices in every epoch");
      std::copy(drawn.begin(), drawn.end(), indices);
    });
  }

  std::unique_ptr<Custom> sampler_;
  /// Both last until the first epoch begins.
  std::unique_ptr<Custom> untouched_;
  std::optional<std::vector<uint64_t>> first_pass_;
  /// Those of the latest pass, and of a checkpoint whose epoch has yet to begin.
  std::optional<Mark> begun_, restored_;
  size_t batch_size_;
  std::mutex mutex_;
};

}  // namespace batchline::detail
