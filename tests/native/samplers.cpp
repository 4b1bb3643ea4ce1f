// Samplers that a program calls itself, and those that keep a state of their own.
#include <sstream>

#include "fixtures.hpp"

template <typename S>
static Ints rest(S& sampler, size_t batch_size = 4) {
  Ints all;
  while (auto batch = sampler.next(batch_size)) all.insert(all.end(), batch->begin(), batch->end());
  return all;
}

static void a_sampler_gives_batches_of_any_size_and_can_be_reset_to_another_size() {
  SequentialSampler sampler(7);
  CHECK(*sampler.next(2) == std::vector<size_t>{0, 1} && sampler.index() == 2 && rest(sampler, 100) == range(7, 2));
  sampler.reset(3);
  CHECK(sampler.index() == 0 && rest(sampler) == range(3) && !sampler.next(1));
  RandomSampler random(50);
  const Ints first = rest(random);
  random.reset();
  CHECK(sorted(first) == range(50) && first != range(50) && rest(random) != first);
  RandomSampler none(0);
  CHECK(!none.next(1));
  StreamSampler stream(5);
  CHECK(stream.next(3)->size() == 3 && *stream.next(3) == 2 && !stream.next(3));
}

static void a_saved_sampler_goes_on_in_another() {
  RandomSampler saved(30), loaded(1);
  saved.reset(), saved.next(7);
  std::stringstream stream;
  save(saved, stream), load(loaded, stream);
  CHECK(loaded.index() == 7 && rest(loaded) == rest(saved));
  saved.reset(), loaded.reset();
  CHECK(rest(loaded) == rest(saved));
  std::stringstream other("no archive");
  THROWS("not from an OutputArchive", load(loaded, other));
}

static void a_distributed_sampler_gives_what_its_loader_would() {
  for (bool allow_duplicates : {true, false}) {
    Ints all;
    for (size_t rank = 0; rank < 3; ++rank) {
      DistributedRandomSampler sampler(11, 3, rank, allow_duplicates);
      sampler.set_epoch(5);
      auto loader = make_data_loader(Numbers(11), sampler, DataLoaderOptions(3).workers(2));
      sampler.reset();
      const Ints own = rest(sampler);
      CHECK(loader->epoch() == 5 && loader->size() == (allow_duplicates ? 2 : 1) && order(*loader) == own);
      all.insert(all.end(), own.begin(), own.end());
    }
    all = sorted(all);
    CHECK(all.size() == (allow_duplicates ? 12 : 9));
    CHECK(std::unique(all.begin(), all.end()) - all.begin() == (allow_duplicates ? 11 : 9));
  }
  THROWS("rank: expected a whole number from 0 to 1", DistributedSequentialSampler(4, 2, 2));
}

struct Backwards : SequentialSampler {
  using SequentialSampler::SequentialSampler;

  std::optional<std::vector<size_t>> next(size_t batch_size) override {
    auto batch = SequentialSampler::next(batch_size);
    if (batch) std::reverse(batch->begin(), batch->end());
    return batch;
  }
};

static void a_class_that_derives_from_a_built_in_sampler_is_called() {
  CHECK(order(*make_data_loader(Numbers(4), Backwards(4), 2)) == Ints{1, 0, 3, 2});
}

/// Its orders follow from a generator of its own.
template <bool kSavesAll>
struct Drawing : Sampler<> {
  explicit Drawing(unsigned seed) : generator(seed) {}
  void reset(std::optional<size_t>) override { left = 6; }

  std::optional<std::vector<size_t>> next(size_t) override {
    if (left == 0) return std::nullopt;
    return --left, std::vector<size_t>{generator() % 1000};
  }

  void save(OutputArchive& archive) const override {
    archive.write("left", left);
    if (kSavesAll) archive.write("generator", generator);
  }

  void load(InputArchive& archive) override {
    archive.read("left", left);
    if (kSavesAll) archive.read("generator", generator);
  }

  std::minstd_rand generator;
  size_t left = 0;
};

/// The next `count` samples, whatever their epochs.
static Ints following(DataLoader<Ints>& loader, size_t count) {
  Ints all;
  while (all.size() < count) {
    if (auto batch = loader.next()) all.push_back(batch->at(0));
  }
  return all;
}

static void a_samplers_own_state_is_in_the_loaders_checkpoint() {
  const auto make = [](unsigned seed) { return make_data_loader(Numbers(1000), Drawing<true>(seed), DataLoaderOptions().workers(2)); };
  for (size_t before = 0; before <= 13; ++before) {
    for (size_t used : {0u, 2u, 8u}) {
      auto saved = make(1), restored = make(2);
      following(*saved, before), following(*restored, used);
      if (before == 6 && used == 0) CHECK(!saved->next());
      restored->restore(saved->save());
      // A checkpoint may be saved again before any batch is taken.
      restored->restore(restored->save());
      CHECK(following(*restored, 15) == following(*saved, 15));
    }
  }
}

static void a_state_that_does_not_give_the_same_order_is_refused() {
  auto saved = make_data_loader(Numbers(1000), Drawing<false>(1), 1), restored = make_data_loader(Numbers(1000), Drawing<false>(2), 1);
  following(*saved, 2);
  restored->restore(saved->save());
  THROWS("its save must write all that its order depends on", restored->next());
}

struct Span : CustomBatchRequest {
  Span(int from, int to) : first(from), end(to) {}
  size_t size() const override { return static_cast<size_t>(end - first); }
  int first, end;
};

/// Each epoch has one more span than the last, and each span one more sample.
struct Spans : Sampler<Span> {
  void reset(std::optional<size_t>) override { ++spans, given = 0; }
  std::optional<Span> next(size_t) override { return given < spans ? (++given, std::optional(Span(10 * given, 11 * given))) : std::nullopt; }
  int spans = 1, given = 0;
};

struct Ranges : BatchDataset<Ranges, Ints, Span> {
  Ints get_batch(Span span) override { return range(span.end, span.first); }
  std::optional<size_t> size() const override { return std::nullopt; }
};

static void requests_may_be_of_any_type_and_size() {
  for (size_t workers : {0u, 1u, 3u}) {
    auto loader = make_data_loader(Ranges(), Spans(), DataLoaderOptions().workers(workers));
    CHECK(order(*loader) == Ints{10, 20, 21} && order(*loader) == Ints{10, 20, 21, 30, 31, 32});
    THROWS("save", loader->save());
  }
}

static void get_batch_takes_a_braced_list_and_steps_can_be_kept() {
  CHECK(Numbers(9).get_batch({0, 4}) == Ints{0, 4} && Numbers(9).get_batch(3) == Ints{3});
  auto steps = Steps().cast(BL_INT8);
  auto more = steps;
  more.cast(BL_BFLOAT16);
  const auto data = from_arrays({{"x", std::vector<float>{1.5f}}});
  CHECK(data.transform("x", steps).get(0)["x"].values<int8_t>()[0] == 1);
  const FieldBatch batch = data.transform("x", more).get(0);
  CHECK(batch["x"].dtype == BL_BFLOAT16 && *static_cast<uint16_t*>(batch["x"].data) == 0x3f80);
}

int main() {
  RUN(a_sampler_gives_batches_of_any_size_and_can_be_reset_to_another_size);
  RUN(a_saved_sampler_goes_on_in_another);
  RUN(a_distributed_sampler_gives_what_its_loader_would);
  RUN(a_class_that_derives_from_a_built_in_sampler_is_called);
  RUN(a_samplers_own_state_is_in_the_loaders_checkpoint);
  RUN(a_state_that_does_not_give_the_same_order_is_refused);
  RUN(requests_may_be_of_any_type_and_size);
  RUN(get_batch_takes_a_braced_list_and_steps_can_be_kept);
}
