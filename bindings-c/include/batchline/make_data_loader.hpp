// Puts a dataset, a sampler and options together.
#pragma once

#include "adapters.hpp"
#include "custom_sampler.hpp"
#include "loader.hpp"
#include "requests.hpp"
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

/// A class that derives from a built-in sampler may override its calls, and so is the user's.
template <typename S, typename = void>
struct IsDerived : std::false_type {};
template <typename S>
struct IsDerived<S, std::enable_if_t<!std::is_same_v<typename S::BuiltIn, S>>> : std::true_type {};

template <typename S, typename = void>
struct IsBuiltIn : std::false_type {};
template <typename S>
struct IsBuiltIn<S, std::void_t<decltype(std::declval<S>().describe(std::declval<Plan&>()))>> : std::negation<IsDerived<S>> {};

/// torch.hpp specialises these three for libtorch's types. The first gives the built-in sampler that does an `S`'s job.
template <typename S>
struct Equivalent {
  static S of(S sampler) { return sampler; }
};

template <typename S, typename = void>
struct IsForeign : std::false_type {};

template <typename Data, typename = void>
struct LoaderFor {
  using Type = DataLoader<typename Kind<Data>::Batch>;
  static void refuse_unsized() {}
};

/// Whether an `S` is asked batch by batch, in place of giving all of an epoch's indices.
template <typename Data, typename S, typename = void>
struct MakesRequests : std::false_type {};
template <typename Data, typename S>
struct MakesRequests<Data, S, std::enable_if_t<!Data::is_stateful && std::is_convertible_v<typename S::BatchRequestType, typename Data::BatchRequestType>>>
    : std::bool_constant<IsForeign<S>::value || !std::is_convertible_v<std::vector<size_t>, typename Data::BatchRequestType>> {};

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
      if (!own && !plan.size) LoaderFor<Data>::refuse_unsized();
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
  bl_allocator allocator = BL_ALLOCATOR_INIT;
  if (plan.options.allocator()) allocator = c_allocator(plan.options.allocator()), options.allocator = &allocator;
  Handle<bl_loader> loader = make<bl_loader>(bl_loader_new, dataset.handle(), &options);
  if (plan.first_epoch > 0) check(bl_loader_set_epoch(loader.get(), plan.first_epoch));
  return loader;
}

template <typename Data, typename S>
auto make_loader(Data dataset, S sampler, Plan plan) {
  using Loader = typename LoaderFor<Data>::Type;
  if constexpr (IsBuiltIn<S>::value) {
    sampler.describe(plan);
    return std::make_unique<Loader>(new_loader(adapt(std::move(dataset), plan), plan));
  } else if constexpr (MakesRequests<Data, S>::value) {
    return std::make_unique<Loader>(new_loader(Requests<Data, S>::adapt(std::move(dataset), std::move(sampler), plan.options), plan));
  } else {
    const FieldDataset adapted = adapt(std::move(dataset), plan);
    const auto custom = std::make_shared<CustomSampler<S>>(std::move(sampler), plan.options.batch_size());
    CustomSampler<S>::describe(custom, plan);
    return std::make_unique<Loader>(new_loader(adapted, plan), State<S>::kIsSaved ? custom : nullptr);
  }
}

}  // namespace detail

/// libtorch's names for the loaders. Here only the batch's type matters.
template <typename Data, typename Sampler = RandomSampler>
using StatelessDataLoader = typename detail::LoaderFor<Data>::Type;
template <typename Data>
using StatefulDataLoader = StatelessDataLoader<Data>;

/// A loader over `dataset`, in the order that `sampler` gives.
template <typename Data, typename Sampler>
std::unique_ptr<StatelessDataLoader<Data>> make_data_loader(Data dataset, Sampler sampler, DataLoaderOptions options) {
  return detail::make_loader(std::move(dataset), detail::Equivalent<Sampler>::of(std::move(sampler)), {std::move(options)});
}

/// The same with a `Sampler` made from the dataset's size. With none, data that has a size is shuffled, and so are shards.
template <typename Sampler = detail::ByOptions, typename Data>
std::unique_ptr<StatelessDataLoader<Data>> make_data_loader(Data dataset, DataLoaderOptions options = {}) {
  if constexpr (std::is_same_v<Sampler, detail::ByOptions>) {
    return batchline::make_data_loader(std::move(dataset), Sampler(), std::move(options));
  } else {
    const std::optional<size_t> size = dataset.size();
    if (!size) detail::LoaderFor<Data>::refuse_unsized();
    detail::require(size.has_value(), "the sampler is made from the dataset's size, and this dataset has none");
    return batchline::make_data_loader(std::move(dataset), Sampler(*size), std::move(options));
  }
}

}  // namespace batchline
