// What a program that was written for libtorch relies on without saying so.
#include <array>
#include <map>

#include "fixtures.hpp"

struct Curriculum : datasets::Dataset<Curriculum, int> {
  int get(size_t) override { return ++calls, stage; }
  std::optional<size_t> size() const override { return 6; }
  std::atomic<int> stage{0}, calls{0};
};

static void a_shared_dataset_may_be_changed_between_epochs() {
  for (bool sets_epoch : {false, true}) {
    auto set = make_shared_dataset<Curriculum>();
    auto loader = make_data_loader(set, DataLoaderOptions(1).workers(4));
    for (int epoch = 0; epoch < 3; ++epoch) {
      set->stage = epoch;
      if (sets_epoch) loader->set_epoch(static_cast<uint64_t>(epoch));
      CHECK(order(*loader) == Ints(6, epoch) && loader->stats()->slots[0] == BL_SLOT_FREE);
    }
    CHECK(set->calls == 18);
  }
}

struct Ticks : StreamDataset<Ticks, int> {
  int get_batch(size_t) override { return next++; }
  std::optional<size_t> size() const override { return std::nullopt; }
  int next = 0;
};

/// Keeps its input in a member, until `meeting` calls are under way.
template <typename Member>
struct ViaScratch : BatchTransform<int, int> {
  ViaScratch(std::atomic<int>& count, int calls) : inside(count), meeting(calls) {}

  int apply_batch(int tick) override {
    scratch = tick;
    for (++inside; inside < meeting;) std::this_thread::yield();
    return std::this_thread::yield(), scratch;
  }

  std::atomic<int>& inside;
  int meeting;
  volatile int scratch = 0;
  Member member{};
};

static void each_worker_has_its_own_copy_of_a_streams_transform() {
  std::atomic<int> inside{0};
  const auto options = DataLoaderOptions().workers(4);
  CHECK(batches(*make_data_loader(Ticks().map(ViaScratch<int>(inside, 4)), StreamSampler(40), options)) == range(40));
  using MoveOnly = ViaScratch<std::unique_ptr<int>>;
  CHECK(batches(*make_data_loader(Ticks().map(MoveOnly(inside, 0)), StreamSampler(400), options)) == range(400));
}

/// Each pass gives its own number, which it counts where the test can see it. It may also draw a number.
struct Passes : Sampler<> {
  Passes(std::shared_ptr<size_t> count, bool draw) : resets(count), draws(draw) {}
  void reset(std::optional<size_t>) override { pass = own_resets++, ++*resets, given = false; }

  std::optional<std::vector<size_t>> next(size_t) override {
    if (std::exchange(given, true)) return std::nullopt;
    return std::vector<size_t>{pass, draws ? static_cast<size_t>(1000 * this_call().random()) : 0};
  }

  std::shared_ptr<size_t> resets;
  size_t own_resets = 0, pass = 0;
  bool draws, given = false;
};

static void a_sampler_makes_one_pass_for_each_epoch_from_its_first_on() {
  auto resets = std::make_shared<size_t>(0);
  auto loader = make_data_loader(Numbers(1000), Passes(resets, false), DataLoaderOptions(2).workers(2));
  for (int epoch = 0; epoch < 3; ++epoch) CHECK(order(*loader) == Ints{epoch, 0});
  CHECK(*resets == 3);
  const auto first_epoch = [&](uint64_t seed) { return order(*make_data_loader(Numbers(1000), Passes(resets, true), DataLoaderOptions(2).seed(seed))); };
  CHECK(first_epoch(1)[0] == 0 && first_epoch(1) == first_epoch(1) && first_epoch(1) != first_epoch(2));
}

/// As a torch::Tensor: its copies share their storage, and size(0) throws if it has no axis.
struct Shared {
  Shared(Ints axes = {}) : shape(std::move(axes)) {}
  int size(size_t axis) const { return shape.at(axis); }

  Shared clone() const {
    Shared copy(*this);
    copy.value = std::make_shared<int>(*value);
    return copy;
  }

  Ints shape;
  std::shared_ptr<int> value = std::make_shared<int>(0);
};

struct TimeMajor : Shared {
  using Shared::Shared;
};

template <>
struct batchline::batch_size_of<TimeMajor> {
  static size_t of(const TimeMajor& batch) { return static_cast<size_t>(batch.size(1)); }
};

template <typename Batch>
struct Listed : StatefulDataset<Listed<Batch>, Batch> {
  explicit Listed(std::vector<Batch> all) : listed(std::move(all)) {}
  std::optional<Batch> get_batch(size_t) override { return next < listed.size() ? std::optional(listed[next++]) : std::nullopt; }
  void reset() override { next = 0; }
  std::vector<Batch> listed;
  size_t next = 0;
};

template <typename Batch>
static size_t delivered(std::vector<Batch> all, DataLoaderOptions options) {
  return batches(*make_data_loader(Listed<Batch>(std::move(all)), options)).size();
}

static void a_tensors_first_axis_is_asked_for_only_where_it_is_needed_and_is_never_a_guess() {
  const auto dropping = DataLoaderOptions(4).drop_last(true);
  CHECK(delivered<Shared>({Shared(), Shared()}, 4) == 2);
  CHECK(delivered<Shared>({Ints{4, 9}, Ints{4, 9}, Ints{1, 9}}, dropping) == 2);
  CHECK(delivered<Example<Shared, int>>({{Ints{4}, 0}, {Ints{3}, 0}}, dropping) == 1);
  THROWS("specialise batchline::batch_size_of", delivered<Shared>({Ints{9, 4}, Ints{2, 4}}, dropping));
  CHECK(delivered<TimeMajor>({Ints{9, 4}, Ints{2, 4}}, dropping) == 2);
}

/// Whether each of three repeats of `batch` comes unchanged, though the consumer changes the tensor that `find` gives.
template <typename Batch, typename Find>
static bool repeats_are_apart(Batch batch, Find find) {
  Ints seen;
  auto loader = make_data_loader(Listed<Batch>({batch}), DataLoaderOptions().repeats(3));
  for (auto& repeat : *loader) seen.push_back((*find(repeat).value)++);
  return seen == Ints{0, 0, 0};
}

static void repeats_share_no_storage() {
  CHECK(repeats_are_apart(Shared(), [](auto& batch) -> Shared& { return batch; }));
  using Examples = std::vector<Example<int, Shared>>;
  CHECK(repeats_are_apart(Examples(2), [](auto& batch) -> Shared& { return batch[1].target; }));
  using Nested = std::tuple<std::string, std::map<int, std::optional<std::array<Shared, 1>>>>;
  const Nested nested{"text", {{1, std::array<Shared, 1>{}}}};
  CHECK(repeats_are_apart(nested, [](auto& batch) -> Shared& { return (*std::get<1>(batch)[1])[0]; }));
  THROWS("repeats needs batches that can be copied", delivered<std::shared_ptr<int>>({}, DataLoaderOptions().repeats(2)));
}

int main() {
  RUN(a_shared_dataset_may_be_changed_between_epochs);
  RUN(each_worker_has_its_own_copy_of_a_streams_transform);
  RUN(a_sampler_makes_one_pass_for_each_epoch_from_its_first_on);
  RUN(a_tensors_first_axis_is_asked_for_only_where_it_is_needed_and_is_never_a_guess);
  RUN(repeats_share_no_storage);
}
