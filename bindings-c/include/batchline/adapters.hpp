// Presents the user's dataset classes to the library as callbacks.
#pragma once

#include <map>
#include <mutex>

#include "datasets.hpp"
#include "fields.hpp"
#include "items.hpp"
#include "options.hpp"
#include "rows.hpp"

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

/// A stream's transform, which workers call at the same time. Each gets a copy of its own, as in libtorch, since a
/// transform may keep scratch space in its members. One that cannot be copied is called by one worker at a time.
template <typename Transform>
class WorkerCopies {
 public:
  explicit WorkerCopies(Transform& original) : original_(original) {}

  template <typename Batch>
  auto apply_batch(Batch batch) {
    std::unique_lock<std::mutex> lock(mutex_);
    if constexpr (is_copyable<Transform>::value && std::is_copy_constructible_v<Transform>) {
      Transform& own = copies_.try_emplace(this_call().worker(), original_).first->second;
      lock.unlock();
      return own.apply_batch(std::move(batch));
    } else {
      return original_.apply_batch(std::move(batch));
    }
  }

 private:
  Transform& original_;
  std::map<size_t, Transform> copies_;
  std::mutex mutex_;
};

/// Takes a stream apart into its source, whose calls keep their order, and its transforms, which run in parallel.
/// What lies within a SharedBatchDataset is never copied.
template <typename Data, bool kShared = false>
struct Stages {
  using Source = Data;
  static constexpr bool kMapped = false;
  explicit Stages(Data& data) : source(data) {}

  template <typename Batch>
  Batch finish(Batch batch) {
    return batch;
  }

  Source& source;
};

template <typename Inner, typename Transform, bool kShared>
struct Stages<MapDataset<Inner, Transform>, kShared> : Stages<Inner, kShared> {
  static constexpr bool kMapped = true;
  explicit Stages(MapDataset<Inner, Transform>& data) : Stages<Inner, kShared>(data.dataset()), transform(data.transform()) {}

  template <typename Batch>
  auto finish(Batch batch) {
    return transform.apply_batch(Stages<Inner, kShared>::finish(std::move(batch)));
  }

  std::conditional_t<kShared, Transform&, WorkerCopies<Transform>> transform;
};

template <typename Inner, bool kShared>
struct Stages<SharedBatchDataset<Inner>, kShared> : Stages<Inner, true> {
  explicit Stages(SharedBatchDataset<Inner>& data) : Stages<Inner, true>(*data) {}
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

  Stream(Data dataset, const DataLoaderOptions& options)
      : data(std::move(dataset)), stages(data), rows(options.drop_last() || options.epoch_size()) {}

  Data data;
  Stages<Data> stages;
  RowCounter<Pulled> rows;

  static Stream& of(void* self) { return *static_cast<Stream*>(self); }
  static Source& source(void* self) { return of(self).stages.source; }

  static bl_status get_batch(void* self, size_t size, bl_call* call) {
    return invoke(call, [&] {
      std::optional<Pulled> batch = source(self).get_batch(size);
      if (!batch) return BL_END;
      // An endless source's epoch counts what was asked for, as libtorch's does.
      if constexpr (Source::is_stateful) size = of(self).rows.count(*batch, size);
      return put_item<Pulled>(call, std::move(*batch), size);
    });
  }

  static bl_status finish(void* self, void* item, bl_call* call) {
    return invoke(call, [&] {
      return put_item<Batch>(call, of(self).stages.finish(std::move(held<Pulled>(item))), 0);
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
      require(RowCounter<Pulled>::kCanCount || !options.drop_last(),
              "drop_last needs stateful batches that have a size(), or a specialisation of batchline::batch_size_of");
      callbacks.reset = [](void* self, bl_call* call) { return invoke(call, [&] { source(self).reset(); }); };
    }
    if constexpr (Resumable<Source>::value) {
      callbacks.save = &save;
      callbacks.load = &load;
    }
    if constexpr (Stages<Data>::kMapped) callbacks.finish = &finish;
    callbacks.copy_item = copier<Batch>();
    callbacks.free_item = &destroy<Item>;
    callbacks.free = &destroy<Stream>;
    callbacks.user_data = new Stream(std::move(dataset), options);
    return FieldDataset::make(bl_dataset_from_stateful, &callbacks);
  }
};

}  // namespace batchline::detail
