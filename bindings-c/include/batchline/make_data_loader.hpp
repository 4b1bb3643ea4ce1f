// Puts a dataset, a sampler and options together.
#pragma once

#include "adapters.hpp"
#include "loader.hpp"
#include "samplers.hpp"

namespace batchline {
namespace detail {

template <typename Data, bool = std::is_base_of_v<FieldDataset, Data>>
struct Kind {
  using Batch = typename Unwrapped<typename Data::BatchType>::type;
  static constexpr bool kStream = std::is_integral_v<typename Data::BatchRequestType>;
};

template <typename Data>
struct Kind<Data, true> {
  using Batch = FieldBatch;
  static constexpr bool kStream = false;
};

/// Stands for no sampler: the options alone choose the order.
struct ByOptions {
  void describe(Plan&) const {}
};

template <typename S, typename = void>
struct IsBuiltIn : std::false_type {};
template <typename S>
struct IsBuiltIn<S, std::void_t<decltype(std::declval<S>().describe(std::declval<Plan&>()))>> : std::true_type {};

template <typename Data>
FieldDataset adapt(Data dataset, const Plan& plan) {
  if constexpr (Kind<Data>::kStream) {
    require(!plan.size, "a stream takes no sampler but StreamSampler");
    return Stream<Data>::adapt(std::move(dataset), plan.options);
  } else {
    const std::optional<size_t> own = dataset.size();
    require(!own || !plan.size || *plan.size <= *own, "the sampler's size is larger than the dataset's");
    if constexpr (std::is_base_of_v<FieldDataset, Data>) {
      require(!plan.size || plan.size == own, "the sampler's size differs from the dataset's: use subset");
      return dataset;
    } else {
      require(own || plan.size, "a dataset with no size needs a sampler that has one");
      return adapt_indexed(std::move(dataset), plan.size ? *plan.size : *own, plan.options);
    }
  }
}

inline Handle<bl_loader> new_loader(const FieldDataset& dataset, const Plan& plan) {
  bl_options options = c_options(plan.options);
  const bool shuffles_itself = bl_dataset_shuffles_itself(dataset.handle());
  const bool can_shuffle = dataset.size() || bl_dataset_is_stream(dataset.handle());
  options.shuffle = plan.options.shuffle().value_or(!plan.sampler && can_shuffle && !shuffles_itself);
  options.sampler = plan.sampler ? &*plan.sampler : nullptr;
  const std::string pads = pad_json(plan.options.pad());
  options.pad_json = pads.c_str();
  if (const auto& bucket = plan.options.bucket()) {
    options.bucket_field = bucket->field.c_str();
    options.bucket_max_elements = to_c(bucket->max_elements);
  }
  return make<bl_loader>(bl_loader_new, dataset.handle(), &options);
}

}  // namespace detail

/// libtorch's names for the loaders. Here only the batch's type matters.
template <typename Data, typename Sampler = RandomSampler>
using StatelessDataLoader = DataLoader<typename detail::Kind<Data>::Batch>;
template <typename Data>
using StatefulDataLoader = StatelessDataLoader<Data>;

/// A loader over `dataset`, in the order that `sampler` gives.
template <typename Data, typename Sampler>
std::unique_ptr<StatelessDataLoader<Data>> make_data_loader(Data dataset, Sampler sampler, DataLoaderOptions options) {
  detail::Plan plan{options};
  if constexpr (detail::IsBuiltIn<Sampler>::value) sampler.describe(plan);
  const FieldDataset adapted = detail::adapt(std::move(dataset), plan);
  if constexpr (!detail::IsBuiltIn<Sampler>::value) {
    using Custom = detail::CustomSampler<Sampler>;
    Custom::describe(std::make_unique<Custom>(std::move(sampler), options.batch_size()), plan);
  }
  return std::make_unique<StatelessDataLoader<Data>>(detail::new_loader(adapted, plan));
}

/// The same with a `Sampler` made from the dataset's size. With none, data that has a size is shuffled, and so are shards.
template <typename Sampler = detail::ByOptions, typename Data>
std::unique_ptr<StatelessDataLoader<Data>> make_data_loader(Data dataset, DataLoaderOptions options = {}) {
  if constexpr (std::is_same_v<Sampler, detail::ByOptions>) {
    return batchline::make_data_loader(std::move(dataset), Sampler(), std::move(options));
  } else {
    const std::optional<size_t> size = dataset.size();
    detail::require(size.has_value(), "the sampler is made from the dataset's size, and this dataset has none");
    return batchline::make_data_loader(std::move(dataset), Sampler(*size), std::move(options));
  }
}

}  // namespace batchline
