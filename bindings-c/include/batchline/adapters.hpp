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

/// A transform or a dataset that workers call at the same time. Each gets a copy of its own, as in libtorch, since it may
/// keep scratch space in its members. One that cannot be copied is called by one worker at a time.
template <typename T>
class WorkerCopies {
 public:
  explicit WorkerCopies(T& original, bool is_alone = false) : original_(original), is_alone_(is_alone) {}

  /// What `use` makes of this worker's copy.
  template <typename Use>
  auto with(Use use) {
    std::unique_lock<std::mutex> lock(mutex_);
    if constexpr (is_copyable<T>::value && std::is_copy_constructible_v<T>) {
      if (!is_alone_) {
        T& own = copies_.try_emplace(this_call().worker(), original_).first->second;
        lock.unlock();
        return use(own);
      }
    }
    return use(original_);
  }

  template <typename Batch>
  auto apply_batch(Batch batch) {
    return with([&](T& own) { return own.apply_batch(std::move(batch)); });
  }

 private:
  T& original_;
  bool is_alone_;
  std::map<size_t, T> copies_;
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
struct MappedStages : Stages<Inner, kShared> {
  static constexpr bool kMapped = true;
  MappedStages(Inner& inner, Transform& own) : Stages<Inner, kShared>(inner), transform(own) {}

  template <typename Batch>
  auto finish(Batch batch) {
    return transform.apply_batch(Stages<Inner, kShared>::finish(std::move(batch)));
  }

  std::conditional_t<kShared, Transform&, WorkerCopies<Transform>> transform;
};

template <typename Inner, typename Transform, bool kShared>
struct Stages<MapDataset<Inner, Transform>, kShared> : MappedStages<Inner, Transform, kShared> {
  explicit Stages(MapDataset<Inner, Transform>& data) : Stages::MappedStages(data.dataset(), data.transform()) {}
};

template <typename Inner, bool kShared>
struct Stages<SharedBatchDataset<Inner>, kShared> : Stages<Inner, true> {
  explicit Stages(SharedBatchDataset<Inner>& data) : Stages<Inner, true>(*data) {}
};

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
      const std::string state = State<Source>::of(source(self));
      // libtorch demands these hooks, so many are empty. A resume from one would silently start over.
      require(!state.empty(), "the dataset's save wrote nothing to resume from", BL_ERROR_CHECKPOINT);
      return bl_call_put_state(call, state.data(), state.size());
    });
  }

  static bl_status load(void* self, const void* state, size_t size, bl_call* call) {
    return invoke(call, [&] { State<Source>::give(source(self), {static_cast<const char*>(state), size}); });
  }

  static FieldDataset adapt(Data dataset, const DataLoaderOptions& options) {
    bl_stateful_callbacks callbacks = BL_STATEFUL_CALLBACKS_INIT;
    callbacks.get_batch = &get_batch;
    if constexpr (Source::is_stateful) {
      require(RowCounter<Pulled>::kCanCount || !options.drop_last(),
              "drop_last needs stateful batches that have a size(), or a specialisation of batchline::batch_size_of");
      callbacks.reset = [](void* self, bl_call* call) { return invoke(call, [&] { source(self).reset(); }); };
    }
    if constexpr (State<Source>::kIsSaved) {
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
