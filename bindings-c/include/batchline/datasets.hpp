// The classes that your datasets derive from. Each names itself as `Self`.
#pragma once

#include "serialize.hpp"
#include "tensor.hpp"

namespace batchline {
namespace detail {

template <typename T>
struct Unwrapped {
  using type = T;
};

template <typename T>
struct Unwrapped<std::optional<T>> {
  using type = T;
};

}  // namespace detail

inline namespace datasets {

template <typename Source, typename Transform>
class MapDataset;

/// Gives a whole batch, of any type, for a list of indices. Each worker gets its own copy of the dataset.
template <typename Self, typename Batch = std::vector<Example<>>, typename BatchRequest = ArrayRef<size_t>>
class BatchDataset {
 public:
  using SelfType = Self;
  using BatchType = Batch;
  using BatchRequestType = BatchRequest;
  static constexpr bool is_stateful = !std::is_same_v<typename detail::Unwrapped<Batch>::type, Batch>;

  virtual ~BatchDataset() = default;
  virtual Batch get_batch(BatchRequest request) = 0;
  /// The number of samples, if it is known.
  virtual std::optional<size_t> size() const = 0;

  /// A dataset whose batches pass through `transform`, on the workers.
  template <typename Transform>
  MapDataset<Self, Transform> map(Transform transform) & {
    return {static_cast<Self&>(*this), std::move(transform)};
  }

  template <typename Transform>
  MapDataset<Self, Transform> map(Transform transform) && {
    return {std::move(static_cast<Self&>(*this)), std::move(transform)};
  }
};

/// Gives one sample for an index. Its batches are vectors of samples, until a transform collates them.
template <typename Self, typename SingleExample = Example<>>
class Dataset : public BatchDataset<Self, std::vector<SingleExample>> {
 public:
  using ExampleType = SingleExample;

  virtual ExampleType get(size_t index) = 0;

  std::vector<ExampleType> get_batch(ArrayRef<size_t> indices) override {
    std::vector<ExampleType> batch;
    batch.reserve(indices.size());
    for (size_t index : indices) batch.push_back(static_cast<Self*>(this)->get(index));
    return batch;
  }
};

/// An endless source, asked only for a batch size. All workers share it, and a StreamSampler cuts its epochs.
template <typename Self, typename Batch = std::vector<Example<>>>
using StreamDataset = BatchDataset<Self, Batch, size_t>;

/// A source that decides its own content, and ends an epoch with std::nullopt. All workers share it.
///
/// With `enforce_ordering` its calls are made one at a time. Without it they overlap, and it guards itself.
/// Override `save` and `load` to make it resumable. Prefetch runs ahead of any checkpoint, so `save` follows every batch.
template <typename Self, typename Batch = std::vector<Example<>>, typename BatchRequest = size_t>
class StatefulDataset : public BatchDataset<Self, std::optional<Batch>, BatchRequest>, public detail::MaySave {
 public:
  /// Starts an epoch. No other call is running.
  virtual void reset() = 0;
  std::optional<size_t> size() const override { return std::nullopt; }
};

/// A source and a transform of its batches.
template <typename Source, typename Transform>
class MapDataset : public BatchDataset<MapDataset<Source, Transform>,
                                       std::conditional_t<Source::is_stateful,
                                                          std::optional<typename Transform::OutputBatchType>,
                                                          typename Transform::OutputBatchType>,
                                       typename Source::BatchRequestType> {
 public:
  MapDataset(Source source, Transform transform) : source_(std::move(source)), transform_(std::move(transform)) {}

  typename MapDataset::BatchType get_batch(typename Source::BatchRequestType request) override {
    auto batch = source_.get_batch(std::move(request));
    if constexpr (Source::is_stateful) {
      if (!batch) return std::nullopt;
      return transform_.apply_batch(std::move(*batch));
    } else {
      return transform_.apply_batch(std::move(batch));
    }
  }

  std::optional<size_t> size() const override { return source_.size(); }
  void reset() { source_.reset(); }
  Source& dataset() { return source_; }
  Transform& transform() { return transform_; }

 private:
  Source source_;
  Transform transform_;
};

template <typename Source, typename Transform>
MapDataset<Source, Transform> map(Source source, Transform transform) {
  return {std::move(source), std::move(transform)};
}

/// A handle to one dataset, which copying the handle does not copy. It adds no lock.
template <typename Underlying>
class SharedBatchDataset : public BatchDataset<SharedBatchDataset<Underlying>, typename Underlying::BatchType,
                                               typename Underlying::BatchRequestType> {
 public:
  SharedBatchDataset(std::shared_ptr<Underlying> dataset) : dataset_(std::move(dataset)) {}

  typename Underlying::BatchType get_batch(typename Underlying::BatchRequestType request) override {
    return dataset_->get_batch(std::move(request));
  }

  std::optional<size_t> size() const override { return dataset_->size(); }
  void reset() { dataset_->reset(); }
  Underlying& operator*() const { return *dataset_; }
  Underlying* operator->() const { return dataset_.get(); }

 private:
  std::shared_ptr<Underlying> dataset_;
};

/// Constructs an `Underlying` from `args`, behind a SharedBatchDataset.
template <typename Underlying, typename... Args>
SharedBatchDataset<Underlying> make_shared_dataset(Args&&... args) {
  return std::make_shared<Underlying>(std::forward<Args>(args)...);
}

}  // namespace datasets
}  // namespace batchline
