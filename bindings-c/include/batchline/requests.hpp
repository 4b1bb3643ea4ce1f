// A dataset whose sampler is asked batch by batch, for requests of any type and size.
#pragma once

#include "adapters.hpp"

namespace batchline::detail {

/// To the library it is a stream. The sampler gives its requests in turn, and workers turn them into batches in parallel.
template <typename Data, typename Sampler>
class Requests {
 public:
  static FieldDataset adapt(Data dataset, Sampler sampler, const DataLoaderOptions& options) {
    bl_stateful_callbacks callbacks = BL_STATEFUL_CALLBACKS_INIT;
    callbacks.reset = [](void* self, bl_call* call) {
      return invoke(call, [&] {
        set_epoch(of(self).sampler_, of(self).first_epoch_, bl_call_epoch(call), Prefer<1>());
        of(self).sampler_.reset(std::nullopt);
      });
    };
    callbacks.get_batch = [](void* self, size_t size, bl_call* call) {
      return invoke(call, [&] {
        // Without `enforce_ordering`, the library's calls overlap.
        const std::lock_guard<std::mutex> lock(of(self).mutex_);
        std::optional<Request> request = of(self).sampler_.next(size);
        if (!request) return BL_END;
        const size_t rows = request->size();
        return put_item<Request>(call, std::move(*request), rows);
      });
    };
    callbacks.finish = [](void* self, void* item, bl_call* call) {
      return invoke(call, [&] {
        const auto get = [item](Data& own) { return own.get_batch(std::move(held<Request>(item))); };
        return put_item<Batch>(call, of(self).copies_.with(get), 0);
      });
    };
    callbacks.copy_item = copier<Batch>();
    callbacks.free_item = &destroy<Item>;
    callbacks.free = &destroy<Requests>;
    callbacks.user_data = new Requests(std::move(dataset), std::move(sampler), options.workers() <= 1);
    return FieldDataset::make(bl_dataset_from_stateful, &callbacks);
  }

 private:
  using Request = typename Sampler::BatchRequestType;
  using Batch = typename Data::BatchType;

  Requests(Data dataset, Sampler sampler, bool is_alone)
      : data_(std::move(dataset)), copies_(data_, is_alone), sampler_(std::move(sampler)) {}

  static Requests& of(void* self) { return *static_cast<Requests*>(self); }

  /// A sampler that has an epoch counts on from the one that it came with, since nobody else can reach it any more.
  template <typename S>
  static auto set_epoch(S& sampler, std::optional<size_t>& first, uint64_t epoch, Prefer<1>)
      -> decltype(void(sampler.set_epoch(sampler.epoch()))) {
    if (!first) first = sampler.epoch();
    sampler.set_epoch(*first + epoch);
  }

  static void set_epoch(Sampler&, std::optional<size_t>&, uint64_t, Prefer<0>) {}

  Data data_;
  WorkerCopies<Data> copies_;
  Sampler sampler_;
  std::optional<size_t> first_epoch_;
  std::mutex mutex_;
};

}  // namespace batchline::detail
