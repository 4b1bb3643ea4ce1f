// batchline within a libtorch program. Keep libtorch's datasets, transforms and samplers, and write
// batchline::make_data_loader and batchline::DataLoaderOptions.
//
// Include it in every file that makes a loader. An unset seed is then drawn from torch's generator, for all loaders.
#pragma once

#include <torch/data.h>
#include <torch/serialize.h>
#include <torch/version.h>

#include <batchline.hpp>
#include <sstream>

namespace batchline {
namespace detail {

inline ::torch::ScalarType scalar_type_of(bl_dtype dtype, const std::string& name) {
  using Type = ::torch::ScalarType;
  switch (dtype) {
    case BL_BOOL: return Type::Bool;
    case BL_UINT8: return Type::Byte;
    case BL_INT8: return Type::Char;
    case BL_INT16: return Type::Short;
    case BL_INT32: return Type::Int;
    case BL_INT64: return Type::Long;
    case BL_FLOAT16: return Type::Half;
    case BL_BFLOAT16: return Type::BFloat16;
    case BL_FLOAT32: return Type::Float;
    case BL_FLOAT64: return Type::Double;
#if TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 203
    case BL_UINT16: return Type::UInt16;
    case BL_UINT32: return Type::UInt32;
    case BL_UINT64: return Type::UInt64;
#endif
    case BL_TEXT: throw Error(BL_ERROR_INVALID_OPTION, '"' + name + "\" holds text, which a tensor cannot");
    default: throw Error(BL_ERROR_INVALID_OPTION, "this libtorch lacks the unsigned type of \"" + name + "\": cast it");
  }
}

}  // namespace detail

/// The field called `name`, with no copy. The tensor keeps the batch's memory for as long as it or a view of it lives.
inline ::torch::Tensor to_torch(const FieldBatch& batch, const std::string& name) {
  const Field field = batch[name];
  const std::vector<int64_t> sizes(field.shape, field.shape + field.ndim);
  const auto keep = [batch](void*) {};
  return ::torch::from_blob(field.data, sizes, keep, ::torch::TensorOptions(detail::scalar_type_of(field.dtype, name)));
}

/// The loader over a dataset of libtorch's. Its iterators are libtorch's own, so a program may go on naming their type.
template <typename Batch>
class TorchDataLoader : public DataLoader<Batch> {
 public:
  using DataLoader<Batch>::DataLoader;

  /// Begins an iteration. After a `break` that is the next epoch, and after an exception the rest of this one.
  ::torch::data::Iterator<Batch> begin() {
    auto next = [place = DataLoader<Batch>::begin(), is_taken = false]() mutable -> std::optional<Batch> {
      try {
        if (std::exchange(is_taken, false)) ++place;
        if (place == Iterator<Batch>()) return std::nullopt;
      } catch (Error& error) {
        // Programs know libtorch's timeout by this word.
        if (error.status == BL_ERROR_TIMEOUT) static_cast<std::runtime_error&>(error) = std::runtime_error(std::string("Timeout: ") + error.what());
        throw;
      }
      return is_taken = true, std::move(*place);
    };
    return ::torch::data::Iterator<Batch>(std::make_unique<::torch::data::detail::ValidIterator<Batch>>(std::move(next)));
  }

  ::torch::data::Iterator<Batch> end() {
    return ::torch::data::Iterator<Batch>(std::make_unique<::torch::data::detail::SentinelIterator<Batch>>());
  }
};

namespace detail {

namespace torch_datasets = ::torch::data::datasets;
namespace torch_samplers = ::torch::data::samplers;

inline uint64_t draw_torch_seed() { return static_cast<uint64_t>(::torch::randint(int64_t{1} << 53, {1}, ::torch::kInt64).item<int64_t>()); }

inline const bool kDrawsFromTorch = (draw_seed = &draw_torch_seed, true);

template <>
struct Weighable<::torch::Tensor> {
  static bool is(const ::torch::Tensor& tensor) { return tensor.defined() && tensor.layout() == ::torch::kStrided; }
};

template <typename Self, typename Batch, typename Request>
void as_torch_dataset(const torch_datasets::BatchDataset<Self, Batch, Request>*);

template <typename Data>
struct LoaderFor<Data, decltype(as_torch_dataset(std::declval<Data*>()))> {
  using Type = TorchDataLoader<typename Kind<Data>::Batch>;

  /// Has libtorch throw what the program is used to.
  static void refuse_unsized() {
    struct Unsized : torch_datasets::Dataset<Unsized, int> {
      int get(size_t) override { return 0; }
      std::optional<size_t> size() const override { return std::nullopt; }
    };
    ::torch::data::make_data_loader(Unsized());
  }
};

/// libtorch shows a map's two parts only as constants, but the loader owns them.
template <typename Inner, typename Transform, bool kShared>
struct Stages<torch_datasets::MapDataset<Inner, Transform>, kShared> : MappedStages<Inner, Transform, kShared> {
  explicit Stages(torch_datasets::MapDataset<Inner, Transform>& data)
      : Stages::MappedStages(const_cast<Inner&>(data.dataset()), const_cast<Transform&>(data.transform())) {}
};

template <typename Inner, bool kShared>
struct Stages<torch_datasets::SharedBatchDataset<Inner>, kShared> : Stages<Inner, true> {
  explicit Stages(torch_datasets::SharedBatchDataset<Inner>& data) : Stages<Inner, true>(*data) {}
};

template <typename S>
struct IsForeign<S, std::enable_if_t<std::is_base_of_v<torch_samplers::Sampler<typename S::BatchRequestType>, S>>> : std::true_type {};

template <typename S>
struct State<S, std::enable_if_t<IsForeign<S>::value>> {
  static constexpr bool kIsSaved = true;

  /// It is empty if the sampler writes nothing.
  static std::string of(const S& sampler) {
    ::torch::serialize::OutputArchive archive;
    ::torch::serialize::InputArchive written;
    std::stringstream stream;
    sampler.save(archive), archive.save_to(stream), written.load_from(stream);
    return written.keys().empty() ? "" : stream.str();
  }

  static void give(S& sampler, std::string_view bytes) {
    if (bytes.empty()) return;
    ::torch::serialize::InputArchive archive;
    archive.load_from(bytes.data(), bytes.size());
    sampler.load(archive);
  }
};

/// libtorch's samplers tell their sizes only by what they give.
template <typename Foreign, typename Own>
struct OfSameSize {
  static Own of(Foreign sampler) {
    sampler.reset();
    size_t size = 0;
    while (const auto request = sampler.next(size_t{1} << 16)) size += request->size();
    return Own(size);
  }
};

template <typename Foreign, typename Own>
struct OfSameRanks : private torch_samplers::DistributedSampler<> {
  static Own of(const Foreign& sampler) {
    // A derived class may name the protected members, and so point to them.
    Own own(sampler.*&OfSameRanks::size_, sampler.*&OfSameRanks::num_replicas_, sampler.*&OfSameRanks::rank_,
            sampler.*&OfSameRanks::allow_duplicates_);
    own.set_epoch(sampler.epoch());
    return own;
  }
};

template <>
struct Equivalent<torch_samplers::SequentialSampler> : OfSameSize<torch_samplers::SequentialSampler, SequentialSampler> {};
template <>
struct Equivalent<torch_samplers::RandomSampler> : OfSameSize<torch_samplers::RandomSampler, RandomSampler> {};
template <>
struct Equivalent<torch_samplers::StreamSampler> : OfSameSize<torch_samplers::StreamSampler, StreamSampler> {};
template <>
struct Equivalent<torch_samplers::DistributedSequentialSampler>
    : OfSameRanks<torch_samplers::DistributedSequentialSampler, DistributedSequentialSampler> {};
template <>
struct Equivalent<torch_samplers::DistributedRandomSampler>
    : OfSameRanks<torch_samplers::DistributedRandomSampler, DistributedRandomSampler> {};

}  // namespace detail
}  // namespace batchline
