// What libtorch's data loader promises for indexed data.
#include <set>

#include "fixtures.hpp"

using Batches = std::vector<Ints>;

static void options_have_libtorchs_defaults_and_coalesce() {
  const FullDataLoaderOptions defaults{DataLoaderOptions()};
  CHECK(defaults.batch_size == 1 && defaults.workers == 0 && defaults.max_jobs == 0 && !defaults.timeout);
  CHECK(defaults.enforce_ordering && !defaults.drop_last);
  const FullDataLoaderOptions full(DataLoaderOptions(32).workers(10).timeout(5ms).drop_last(true));
  CHECK(full.batch_size == 32 && full.max_jobs == 20 && full.timeout == 5ms && full.drop_last);
  CHECK(FullDataLoaderOptions(DataLoaderOptions().workers(10).max_jobs(3)).max_jobs == 3);
  CHECK(make_data_loader(Numbers(1), DataLoaderOptions().workers(kAuto).max_jobs(kAuto))->options().workers > 0);
  THROWS("max_jobs is 0", FullDataLoaderOptions(DataLoaderOptions().workers(1).max_jobs(0)));
  THROWS("batch_size: expected a whole number", make_data_loader(Numbers(1), 0));
  THROWS("workers: expected", make_data_loader(Numbers(1), DataLoaderOptions().workers(static_cast<size_t>(-1))));
  THROWS("timeout needs workers", make_data_loader(Numbers(1), DataLoaderOptions().timeout(1ms)));
}

static void the_default_order_is_random_and_new_in_each_epoch() {
  auto loader = make_data_loader(Numbers(50), 8);
  const Ints first = order(*loader), second = order(*loader);
  CHECK(sorted(first) == range(50) && sorted(second) == range(50) && first != second && first != range(50));
  CHECK(order(*make_data_loader(Numbers(50), RandomSampler(50), DataLoaderOptions().seed(loader->options().seed))) == first);
  CHECK(order(*make_data_loader<samplers::SequentialSampler>(Numbers(5))) == range(5));
  CHECK(order(*make_data_loader(Numbers(5), SequentialSampler(3), 2)) == range(3));
  THROWS("larger than the dataset's", make_data_loader(Numbers(5), SequentialSampler(6), 2));
  THROWS("shuffle contradicts", make_data_loader<RandomSampler>(Numbers(5), in_order(1)));
}

static void iterators_compare_and_run_out_as_libtorchs_do() {
  auto loader = make_data_loader(Numbers(2), in_order(1));
  auto at = loader->begin(), copy = at;
  CHECK(at == at && at == copy && at != loader->end() && loader->end() == loader->end());
  CHECK(at->front() == 0 && (*at).front() == 0 && (++at)->front() == 1 && copy->front() == 1);
  CHECK(++at == loader->end() && loader->end() == copy);
  THROWS("past the end", *at);
  THROWS("past the end", ++at);
  THROWS("past the end", *loader->end());
  THROWS("past the end", ++loader->end());
  CHECK((++loader->begin())->front() == 1);
  auto empty = make_data_loader(Numbers(0));
  CHECK(empty->begin() == empty->end());
}

static void standard_algorithms_take_the_iterators() {
  auto loader = make_data_loader(Numbers(4), in_order(2, 2));
  CHECK(Batches(loader->begin(), loader->end()) == Batches{{0, 1}, {2, 3}});
  CHECK(std::distance(loader->begin(), loader->end()) == 2 && loader->size() == 2u);
}

static void a_short_last_batch_comes_unless_it_is_dropped() {
  CHECK(batches(*make_data_loader(Numbers(5), in_order(3, 2))) == Batches{{0, 1, 2}, {3, 4}});
  CHECK(batches(*make_data_loader(Numbers(5), in_order(3, 2).drop_last(true))) == Batches{{0, 1, 2}});
  CHECK(order(*make_data_loader(Numbers(5), in_order(1).max_jobs(2))) == range(5));
}

static void a_break_starts_the_next_epoch_and_ends_the_old_iterator() {
  auto loader = make_data_loader(Numbers(6), in_order(2, 2));
  auto old = loader->begin();
  CHECK(old->front() == 0 && order(*loader) == range(6) && loader->epoch() == 2);
  THROWS("a newer iteration", ++old);
  loader->join();
  THROWS("closed", loader->begin());
}

static void a_timeout_is_an_exception_that_loses_nothing() {
  std::promise<void> release;
  const auto wait = [released = release.get_future().share()](size_t) { released.wait(); };
  auto loader = make_data_loader(Numbers(1, wait), in_order(1, 1).timeout(5ms));
  auto at = loader->begin();
  THROWS("no batch came within the timeout of 5ms", *at);
  release.set_value();
  while (loader->stats()->slots[0] != BL_SLOT_READY) std::this_thread::yield();
  CHECK(*++at == Ints{0});
}

static void order_is_kept_though_the_workers_finish_backwards() {
  for (bool ordered : {true, false}) {
    std::atomic<size_t> turn{3};
    // Without ordering, the consumer passes the turn on, so that it sees each batch before the next can finish.
    const auto backwards = [&](size_t index) {
      while (turn != index && !this_call().cancelled()) std::this_thread::yield();
      if (ordered) --turn;
    };
    auto loader = make_data_loader(Numbers(4, backwards), in_order(1, 4).max_jobs(4).enforce_ordering(ordered));
    Ints seen;
    for (auto& batch : *loader) {
      seen.push_back(batch[0]);
      if (!ordered) --turn;
    }
    CHECK(seen == (ordered ? range(4) : Ints{3, 2, 1, 0}));
  }
}

struct Bad {
  size_t index;
};

static void the_workers_own_exception_reaches_the_consumer_and_the_epoch_goes_on() {
  for (size_t workers : {0u, 1u}) {
    const auto fail = [](size_t index) {
      if (index == 1) throw std::invalid_argument("badness");
      if (index > 1 && index < 6) throw Bad{index};
    };
    auto loader = make_data_loader(Numbers(8, fail), in_order(1, workers));
    CHECK(throws<std::invalid_argument>("badness", [&] { order(*loader); }));
    auto at = loader->begin();
    for (size_t index = 2; index < 6; ++index) {
      size_t caught = 0;
      try {
        ++at;
      } catch (const Bad& bad) {
        caught = bad.index;
      }
      CHECK(caught == index);
    }
    CHECK(order(*loader) == Ints{6, 7});
  }
}

struct Counted : BatchDataset<Counted, const Counted*> {
  Counted() = default;
  Counted(const Counted&) : BatchDataset() { ++copies; }
  Counted(Counted&&) noexcept {}
  const Counted* get_batch(ArrayRef<size_t>) override { return this; }
  std::optional<size_t> size() const override { return 100; }
  static inline int copies = 0;
};

static void each_worker_has_a_copy_but_a_shared_dataset_is_never_copied() {
  auto shared = make_shared_dataset<Counted>();
  for (const Counted* user : batches(*make_data_loader(shared, in_order(1, 3)))) CHECK(user == &*shared);
  CHECK(Counted::copies == 0 && shared.size() == 100u && shared->size() == 100u);
  make_data_loader(Counted(), in_order(1, 3));
  CHECK(Counted::copies == 3);
}

struct Owners {
  std::vector<std::unique_ptr<int>> values;
};

struct MoveOnly : BatchDataset<MoveOnly, Owners, std::vector<size_t>> {
  Owners get_batch(std::vector<size_t> indices) override {
    Owners batch;
    for (size_t index : indices) batch.values.push_back(std::make_unique<int>(*base + static_cast<int>(index)));
    return batch;
  }
  std::optional<size_t> size() const override { return 3; }
  std::unique_ptr<int> base = std::make_unique<int>(10);
};

static void batches_and_datasets_may_be_move_only() {
  CHECK(*batches(*make_data_loader(make_shared_dataset<MoveOnly>(), in_order(2, 2)))[1].values[0] == 12);
  CHECK(batches(*make_data_loader(MoveOnly(), in_order(1, 1))).size() == 3);
  THROWS("use make_shared_dataset", make_data_loader(MoveOnly(), in_order(1, 2)));
  THROWS("repeats needs batches that can be copied", make_data_loader(MoveOnly(), in_order(1).repeats(2)));
  const auto own = [](int number) { return std::make_unique<int>(number); };
  CHECK(*batches(*make_data_loader(Numbers(2).map(Lambda<int, std::unique_ptr<int>>(own)), in_order(2)))[0][1] == 1);
  CHECK(order(*make_data_loader(Numbers(3), in_order(2, 1).repeats(2))) == Ints{0, 1, 0, 1, 2, 2});
}

static void maps_chain_and_stack_collates() {
  const auto example = [](int i) { return Example<>(std::vector<float>{0.5f, static_cast<float>(i)}, int64_t{i}); };
  auto data = Numbers(3).map(Lambda<int>([](int i) { return i + 1; })).map(Lambda<int, Example<>>(example)).map(Stack<>());
  const Example<> batch = batches(*make_data_loader(data, in_order(3, 2)))[0];
  CHECK(batch.data.sizes() == std::vector<size_t>{3, 2} && batch.data.data_ptr<float>()[5] == 3);
  CHECK(batch.target.sizes() == std::vector<size_t>{3} && batch.target.data_ptr<int64_t>()[0] == 1);
  THROWS("another type", batch.data.data_ptr<int>());
  const Collate<int> sum([](Ints all) { return std::accumulate(all.begin(), all.end(), 0); });
  CHECK(batches(*make_data_loader(Numbers(4).map(sum), in_order(2))) == Ints{1, 5});
  const auto ragged = Lambda<int, TensorExample>([](int i) { return Tensor(range(i)); });
  THROWS("row 1 of the batch differs", batches(*make_data_loader(Numbers(2).map(ragged).map(Stack<TensorExample>()), 2)));
  THROWS("row 2 of the batch differs", stack(std::vector<Ints>{{1}, {2}, {3, 4}}));
}

struct Evens : samplers::Sampler<> {
  void reset(std::optional<size_t>) override { next_index = this_call().epoch() * 2; }
  std::optional<std::vector<size_t>> next(size_t batch_size) override {
    std::vector<size_t> batch;
    for (; batch.size() < std::min(batch_size, most) && next_index < this_call().epoch() * 2 + 6; next_index += 2) {
      batch.push_back(next_index);
    }
    return batch.empty() ? std::nullopt : std::optional(batch);
  }
  size_t next_index = 0, most = 100;
};

static void samplers_choose_the_indices() {
  auto loader = make_data_loader(Numbers(100), Evens(), DataLoaderOptions(2).workers(2));
  CHECK(batches(*loader) == Batches{{0, 2}, {4}} && order(*loader) == Ints{2, 4, 6});
  Evens ragged;
  ragged.most = 1;
  THROWS("only the last may have fewer", make_data_loader(Numbers(100), ragged, 2));
  CHECK(order(*make_data_loader(Numbers(5), IndexSampler{{4, 4, 1}}, 2)) == Ints{4, 4, 1});
  CHECK(order(*make_data_loader(Numbers(3), WeightedSampler{{0, 1, 0}, 2}, 1)) == Ints{1, 1});
  const Ints balanced = order(*make_data_loader(Numbers(4), BalancedSampler{{0, 0, 0, 1}, 2000}, DataLoaderOptions(99).seed(0)));
  CHECK(std::abs(std::count(balanced.begin(), balanced.end(), 3) - 1000) < 80);
  Ints together;
  for (size_t rank = 0; rank < 3; ++rank) {
    auto part = make_data_loader(Numbers(10), DistributedRandomSampler(10, 3, rank), 2);
    for (auto& batch : *part) together.insert(together.end(), batch.data(), batch.data() + part->valid());
  }
  CHECK(sorted(together) == range(10));
}

static void a_checkpoint_resumes_with_the_same_draws() {
  const auto data = Numbers(20).map(Lambda<int>([](int) { return static_cast<int>(1e6 * this_call().random()); }));
  auto whole = make_data_loader(data, DataLoaderOptions(3).workers(2)), resumed = make_data_loader(data, 3);
  whole->next();
  resumed->restore(whole->save());
  const Ints tail = order(*resumed);
  CHECK(std::set<int>(tail.begin(), tail.end()).size() > 10 && *whole->next() == Ints(tail.begin(), tail.begin() + 3));
}

static void field_datasets_have_the_built_in_readers_and_steps() {
  const auto data = from_arrays({{"x", Tensor(range(12), {6, 2})}}).transform("x", Steps().normalize(2, {0, 2}, {1, 2}).cast(BL_INT16));
  const FieldBatch batch = batches(*make_data_loader(concat({data.subset({5}), data.split({0.5, 0.5})[0]}), in_order(4, 2)))[0];
  CHECK(batch.size() == 4 && batch["x"].sizes().vec() == std::vector<size_t>{4, 2});
  CHECK(batch["x"].values<int16_t>()[0] == 20 && batch["x"].values<int16_t>()[1] == 10);
  THROWS("no/such.idx: No such file", from_idx({{"x", "no/such.idx"}}));

  const auto get = [](uint64_t index, Call call) { index == 1 ? throw std::runtime_error("bad") : call.put("x", range(static_cast<int>(index))); };
  const FieldBatch padded = *make_data_loader(from_samples(3, get), in_order(3).max_skipped(1).pad({{"x", -1}}))->next();
  CHECK(padded["x"].values<int>().vec() == Ints{-1, -1, 0, 1} && padded.skipped().at(0).index == 1u);

  const auto load = [](uint64_t chunk, Call call) {
    for (uint64_t at = 0; at <= chunk; ++at, call.next_sample()) call.put("chunk", static_cast<int>(chunk));
  };
  const FieldBatch mixed = *make_data_loader(from_chunks({1, 2, 3}, load), DataLoaderOptions(6).workers(2))->next();
  CHECK(sorted(mixed["chunk"].values<int>().vec()) == Ints{0, 1, 1, 2, 2, 2});
}

int main() {
  RUN(options_have_libtorchs_defaults_and_coalesce);
  RUN(the_default_order_is_random_and_new_in_each_epoch);
  RUN(iterators_compare_and_run_out_as_libtorchs_do);
  RUN(standard_algorithms_take_the_iterators);
  RUN(a_short_last_batch_comes_unless_it_is_dropped);
  RUN(a_break_starts_the_next_epoch_and_ends_the_old_iterator);
  RUN(a_timeout_is_an_exception_that_loses_nothing);
  RUN(order_is_kept_though_the_workers_finish_backwards);
  RUN(the_workers_own_exception_reaches_the_consumer_and_the_epoch_goes_on);
  RUN(each_worker_has_a_copy_but_a_shared_dataset_is_never_copied);
  RUN(batches_and_datasets_may_be_move_only);
  RUN(maps_chain_and_stack_collates);
  RUN(samplers_choose_the_indices);
  RUN(a_checkpoint_resumes_with_the_same_draws);
  RUN(field_datasets_have_the_built_in_readers_and_steps);
}
