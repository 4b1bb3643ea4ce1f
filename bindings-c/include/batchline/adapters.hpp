// Presents the user's dataset classes to the library as callbacks.
#pragma once

#include "datasets.hpp"
#include "fields.hpp"
#include "items.hpp"
#include "options.hpp"

namespace batchline::detail {

template <typename Data>
FieldDataset adapt_indexed(Data dataset, size_t length, const DataLoaderOptions& options) {
  using Batch = typename Data::BatchType;
  using Request = typename Data::BatchRequestType;
  bl_indexed_callbacks callbacks = BL_INDEXED_CALLBACKS_INIT;
  callbacks.get_batch = [](void* self, const uint64_t* indices, size_t count, bl_call* call) {
    return invoke(call, [&] {
      Data& data = *static_cast<Data*>(self);
      if constexpr (std::is_same_v<Request, ArrayRef<uint64_t>>) {
        return put_item<Batch>(call, data.get_batch(Request(indices, count)), count);
      } else {
        return put_item<Batch>(call, data.get_batch(std::vector<size_t>(indices, indices + count)), count);
      }
    });
  };
  if constexpr (std::is_copy_constructible_v<Data>) {
    callbacks.clone = [](void* self, bl_call* call, void** copy) {
      return invoke(call, [&] { *copy = new Data(*static_cast<const Data*>(self)); });
    };
  } else {
    require(options.workers() <= 1, "each worker needs a copy of the dataset: use make_shared_dataset to share one");
  }
  callbacks.copy_item = copier<Batch>();
  callbacks.free_item = &destroy<Item>;
  callbacks.free = &destroy<Data>;
  callbacks.user_data = new Data(std::move(dataset));
  return FieldDataset::make(bl_dataset_from_indexed, &callbacks, uint64_t{length});
}

/// Takes a stream apart into its source, whose calls keep their order, and its transforms, which run in parallel.
template <typename Data>
struct Stages {
  using Source = Data;
  static constexpr bool kMapped = false;
  static Source& source(Data& data) { return data; }

  template <typename Batch>
  static Batch finish(Data&, Batch batch) {
    return batch;
  }
};

template <typename Inner, typename Transform>
struct Stages<MapDataset<Inner, Transform>> {
  using Source = typename Stages<Inner>::Source;
  static constexpr bool kMapped = true;
  static Source& source(MapDataset<Inner, Transform>& data) { return Stages<Inner>::source(data.dataset()); }

  template <typename Batch>
  static auto finish(MapDataset<Inner, Transform>& data, Batch batch) {
    return data.transform().apply_batch(Stages<Inner>::finish(data.dataset(), std::move(batch)));
  }
};

template <typename Inner>
struct Stages<SharedBatchDataset<Inner>> : Stages<Inner> {
  static auto& source(SharedBatchDataset<Inner>& data) { return Stages<Inner>::source(*data); }

  template <typename Batch>
  static auto finish(SharedBatchDataset<Inner>& data, Batch batch) {
    return Stages<Inner>::finish(*data, std::move(batch));
  }
};

template <typename Self, typename Batch, typename Request>
std::false_type overrides_save(void (StatefulDataset<Self, Batch, Request>::*)(OutputArchive&) const, Prefer<1>);
template <typename Owner>
std::true_type overrides_save(void (Owner::*)(OutputArchive&) const, Prefer<0>);

template <typename Source, typename = void>
struct Resumable : std::false_type {};
template <typename Source>
struct Resumable<Source, std::void_t<decltype(overrides_save(&Source::save, Prefer<1>()))>>
    : decltype(overrides_save(&Source::save, Prefer<1>())) {};

template <typename Data>
struct Stream {
  using Source = typename Stages<Data>::Source;
  using Pulled = typename Unwrapped<typename Source::BatchType>::type;
  using Batch = typename Unwrapped<typename Data::BatchType>::type;
  static constexpr bool kCounted = std::is_same_v<decltype(rows_of(std::declval<Pulled&>(), Prefer<3>())), size_t>;

  static Source& source(void* self) { return Stages<Data>::source(*static_cast<Data*>(self)); }

  static bl_status get_batch(void* self, size_t size, bl_call* call) {
    return invoke(call, [&] {
      std::optional<Pulled> batch = source(self).get_batch(size);
      if (!batch) return BL_END;
      // An endless source's epoch counts what was asked for, as libtorch's does.
      if constexpr (Source::is_stateful && kCounted) size = rows_of(*batch, Prefer<3>());
      return put_item<Pulled>(call, std::move(*batch), size);
    });
  }

  static bl_status finish(void* self, void* item, bl_call* call) {
    return invoke(call, [&] {
      return put_item<Batch>(call, Stages<Data>::finish(*static_cast<Data*>(self), std::move(held<Pulled>(item))), 0);
    });
  }

  static bl_status save(void* self, bl_call* call) {
    return invoke(call, [&] {
      OutputArchive archive;
      source(self).save(archive);
      // libtorch demands these hooks, so many are empty. A resume from one would silently start over.
      require(!archive.bytes().empty(), "the dataset's save wrote nothing to resume from", BL_ERROR_CHECKPOINT);
      return bl_call_put_state(call, archive.bytes().data(), archive.bytes().size());
    });
  }

  static bl_status load(void* self, const void* state, size_t size, bl_call* call) {
    return invoke(call, [&] {
      InputArchive archive({static_cast<const char*>(state), size});
      source(self).load(archive);
    });
  }

  static FieldDataset adapt(Data dataset, const DataLoaderOptions& options) {
    bl_stateful_callbacks callbacks = BL_STATEFUL_CALLBACKS_INIT;
    callbacks.get_batch = &get_batch;
    if constexpr (Source::is_stateful) {
      require(kCounted || !options.drop_last(), "drop_last needs stateful batches that have a size()");
      callbacks.reset = [](void* self, bl_call* call) { return invoke(call, [&] { source(self).reset(); }); };
    }
    if constexpr (Resumable<Source>::value) {
      callbacks.save = &save;
      callbacks.load = &load;
    }
    if constexpr (Stages<Data>::kMapped) callbacks.finish = &finish;
    callbacks.copy_item = copier<Batch>();
    callbacks.free_item = &destroy<Item>;
    callbacks.free = &destroy<Data>;
    callbacks.user_data = new Data(std::move(dataset));
    return FieldDataset::make(bl_dataset_from_stateful, &callbacks);
  }
};

}  // namespace batchline::detail
