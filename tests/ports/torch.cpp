// libtorch's datasets, transforms and samplers in batchline's loader.
#include <batchline/torch.hpp>
#include <set>

// libtorch has a macro of this name too.
#undef CHECK
#include "../native/check.h"

namespace data = torch::data;
using batchline::DataLoaderOptions;
using Ints = std::vector<int>;

template <typename Loader>
static Ints order(Loader& loader) {
  Ints all;
  for (data::Iterator<Ints> at = loader.begin(); at != loader.end(); ++at) all.insert(all.end(), at->begin(), at->end());
  return all;
}

template <typename Exception, typename Body>
static bool throws(const char* words, Body body) {
  try {
    body();
  } catch (const Exception& error) {
    return strstr(error.what(), words);
  }
  return false;
}

struct Numbers : data::Dataset<Numbers, int> {
  explicit Numbers(std::optional<size_t> samples, int broken = -1) : length(samples), bad(broken) {}
  int get(size_t index) override { return static_cast<int>(index) == bad ? throw std::range_error("it broke") : static_cast<int>(index); }
  std::optional<size_t> size() const override { return length; }
  std::optional<size_t> length;
  int bad;
};

static void manual_seed_decides_the_order_and_a_checkpoint_still_brings_its_own() {
  const auto make = [](uint64_t seed) {
    torch::manual_seed(seed);
    return batchline::make_data_loader<data::samplers::RandomSampler>(Numbers(40), DataLoaderOptions(8).workers(2));
  };
  CHECK(order(*make(1)) == order(*make(1)) && order(*make(1)) != order(*make(2)));
  auto restored = make(2);
  restored->restore(make(1)->save());
  CHECK(order(*restored) == order(*make(1)));
  CHECK(throws<batchline::Error>("seed is required", [] { batchline::make_data_loader(Numbers(4), DataLoaderOptions().world_size(2)); }));
}

static void an_exception_comes_in_its_batchs_place_and_the_epoch_goes_on() {
  auto loader = batchline::make_data_loader(Numbers(6, 2), data::samplers::SequentialSampler(6), DataLoaderOptions(2).workers(2));
  CHECK(throws<std::range_error>("it broke", [&] { order(*loader); }));
  CHECK(order(*loader) == Ints{4, 5});
  CHECK(throws<c10::Error>("sized", [] { batchline::make_data_loader(Numbers(std::nullopt)); }));
}

static void a_distributed_sampler_keeps_its_ranks_and_its_epoch() {
  std::multiset<int> all;
  for (size_t rank = 0; rank < 3; ++rank) {
    data::samplers::DistributedRandomSampler sampler(11, 3, rank, false);
    sampler.set_epoch(4);
    auto loader = batchline::make_data_loader(Numbers(11), sampler, 2);
    CHECK(loader->epoch() == 4);
    for (int index : order(*loader)) CHECK(all.insert(index), all.count(index) == 1);
  }
  CHECK(all.size() == 9);
}

/// Batches of one, two and three indices, in an order that torch's generator chooses.
struct Uneven : data::samplers::Sampler<> {
  explicit Uneven(bool varies) : is_uneven(varies) {}
  void reset(std::optional<size_t> = std::nullopt) override { indices = torch::randperm(6, torch::kInt64), calls = at = 0; }

  std::optional<std::vector<size_t>> next(size_t batch_size) override {
    if (at == 6) return std::nullopt;
    const int64_t* first = indices.data_ptr<int64_t>() + at;
    at += is_uneven ? ++calls : static_cast<int64_t>(batch_size);
    return std::vector<size_t>(first, static_cast<const int64_t*>(indices.data_ptr<int64_t>()) + at);
  }

  void save(torch::serialize::OutputArchive& archive) const override { archive.write("indices", indices, true); }
  void load(torch::serialize::InputArchive& archive) override { indices = torch::Tensor(), archive.read("indices", indices, true), at = 0; }

  bool is_uneven;
  torch::Tensor indices = torch::zeros(0);
  int64_t at = 0, calls = 0;
};

static void a_sampler_of_your_own_is_asked_batch_by_batch() {
  auto loader = batchline::make_data_loader(Numbers(6), Uneven(true), DataLoaderOptions(3).workers(2));
  size_t size = 0;
  for (auto& batch : *loader) CHECK(batch.size() == ++size);
  CHECK(size == 3);
}

static void over_built_in_data_its_archive_is_in_the_checkpoint() {
  const auto make = [] { return batchline::make_data_loader(batchline::from_arrays({{"i", Ints{0, 1, 2, 3, 4, 5}}}), Uneven(false), 1); };
  auto saved = make(), restored = make();
  saved->next();
  restored->restore(saved->save());
  for (int left = 5; left > 0; --left) CHECK(restored->next()->indices()[0] == saved->next()->indices()[0]);
}

struct Counting : data::datasets::StreamDataset<Counting, Ints> {
  Ints get_batch(size_t size) override { return ++calls, Ints(size, calls); }
  std::optional<size_t> size() const override { return std::nullopt; }
  int calls = 0;
};

struct Tens : data::datasets::ChunkDataReader<int> {
  using BatchType = Ints;
  Ints read_chunk(size_t chunk) override { return Ints(3, 10 * static_cast<int>(chunk)); }
  size_t chunk_count() override { return 3; }
  void reset() override {}
};

static void streams_and_chunks_keep_their_order_through_parallel_maps() {
  const data::transforms::Lambda<int> plus_one([](int value) { return value + 1; });
  auto stream = batchline::make_data_loader(Counting().map(plus_one), data::samplers::StreamSampler(5), DataLoaderOptions(2).workers(3));
  CHECK(order(*stream) == Ints{2, 2, 3, 3, 4} && order(*stream).front() == 5);
  using InOrder = data::samplers::SequentialSampler;
  using Chunks = data::datasets::ChunkDataset<Tens, InOrder, InOrder>;
  auto chunks = data::datasets::make_shared_dataset<Chunks>(Tens(), InOrder(0), InOrder(0), data::datasets::ChunkDatasetOptions(1, 4));
  auto loader = batchline::make_data_loader(chunks.map(plus_one), DataLoaderOptions(4).workers(3).drop_last(true));
  for (int epoch = 0; epoch < 2; ++epoch) CHECK(order(*loader) == Ints{1, 1, 1, 11, 11, 11, 21, 21});
  CHECK(throws<batchline::Error>("save", [&] { loader->save(); }));
}

struct Unlabelled : data::Dataset<Unlabelled> {
  data::Example<> get(size_t) override { return {torch::zeros(1000), torch::Tensor()}; }
  std::optional<size_t> size() const override { return 2; }
};

static void examples_are_weighed_and_their_repeats_share_no_storage() {
  auto loader = batchline::make_data_loader(Unlabelled(), DataLoaderOptions(2).repeats(2).workers(1));
  for (auto& batch : *loader) CHECK(batch[1].data.add_(1).sum().item<float>() == 1000);
  CHECK(loader->stats()->peak_bytes >= 8000);
}

static void to_torch_makes_no_copy_and_outlives_its_batch() {
  const torch::Tensor values = torch::randn({50, 400});
  const batchline::Tensor x(values.data_ptr<float>(), 20000, {50, 400});
  for (const auto& [own, type] : {std::pair(BL_BFLOAT16, torch::kBFloat16), {BL_FLOAT16, torch::kHalf}, {BL_INT64, torch::kLong}}) {
    torch::Tensor kept;
    {
      auto loader = batchline::make_data_loader(batchline::from_arrays({{"x", x}}).transform("x", batchline::Steps().cast(own)),
                                                DataLoaderOptions(50).shuffle(false));
      const batchline::FieldBatch batch = *loader->next();
      kept = batchline::to_torch(batch, "x");
      CHECK(kept.data_ptr() == batch["x"].data);
    }
    CHECK(kept.scalar_type() == type && kept.equal(values.to(type)));
  }
  CHECK(throws<batchline::Error>("holds text", [] { batchline::to_torch(batchline::from_strings("t", {"a"}).get(0), "t"); }));
}

int main() {
  RUN(manual_seed_decides_the_order_and_a_checkpoint_still_brings_its_own);
  RUN(an_exception_comes_in_its_batchs_place_and_the_epoch_goes_on);
  RUN(a_distributed_sampler_keeps_its_ranks_and_its_epoch);
  RUN(a_sampler_of_your_own_is_asked_batch_by_batch);
  RUN(over_built_in_data_its_archive_is_in_the_checkpoint);
  RUN(streams_and_chunks_keep_their_order_through_parallel_maps);
  RUN(examples_are_weighed_and_their_repeats_share_no_storage);
  RUN(to_torch_makes_no_copy_and_outlives_its_batch);
}
