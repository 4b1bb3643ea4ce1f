// What libtorch's data loader promises for stateful data and streams, and MONAI's thread buffer.
#include <list>

#include "fixtures.hpp"

template <typename Self>
struct Counting : StatefulDataset<Self, Ints> {
  explicit Counting(int samples) : length(samples) {}

  std::optional<Ints> get_batch(size_t size) override {
    const int first = next.fetch_add(static_cast<int>(size));
    if (first >= length) return std::nullopt;
    return range(std::min(length, first + static_cast<int>(size)), first);
  }

  void reset() override { next = 0, ++resets; }

  int length, resets = 0;
  std::atomic<int> next{1000};
};

struct Counter : Counting<Counter> {
  using Counting::Counting;
};

struct Resumable : Counting<Resumable> {
  using Counting::Counting;
  void save(serialize::OutputArchive& archive) const override { archive.write("name", "count"), archive.write("next", next.load()); }
  void load(serialize::InputArchive& archive) override {
    int saved = 0;
    archive.read("next", saved);
    next = saved;
  }
};

struct Stubbed : Counting<Stubbed> {
  using Counting::Counting;
  void save(serialize::OutputArchive&) const override {}
  void load(serialize::InputArchive&) override {}
};

static void it_is_reset_before_each_epoch_and_keeps_its_order_with_any_workers() {
  for (size_t workers : {0u, 1u, 10u}) {
    auto counter = make_shared_dataset<Counter>(100);
    std::unique_ptr<StatefulDataLoader<decltype(counter)>> loader = make_data_loader(counter, DataLoaderOptions(7).workers(workers));
    for (int epoch = 1; epoch <= 20; ++epoch) CHECK(order(*loader) == range(100) && counter->resets == epoch);
    CHECK(!loader->size() && loader->begin()->front() == 0 && order(*loader) == range(100));
  }
  auto unordered = make_data_loader(make_shared_dataset<Counter>(100), DataLoaderOptions(7).workers(10).enforce_ordering(false));
  CHECK(sorted(order(*unordered)) == range(100));
}

static void drop_last_is_honoured_and_shuffling_is_refused() {
  CHECK(order(*make_data_loader(make_shared_dataset<Counter>(10), DataLoaderOptions(4).drop_last(true))) == range(8));
  THROWS("shuffle does not apply", make_data_loader(make_shared_dataset<Counter>(1), DataLoaderOptions().shuffle(true)));
  THROWS("no sampler but StreamSampler", make_data_loader(make_shared_dataset<Counter>(1), SequentialSampler(1), 1));
}

struct Ticks : StatefulDataset<Ticks, int> {
  std::optional<int> get_batch(size_t) override { return next < 4 ? std::optional(next++) : std::nullopt; }
  void reset() override { next = 0; }
  int next = 0;
};

static void its_maps_run_in_parallel_and_may_change_the_type() {
  std::atomic<int> inside{0};
  const auto meet = [&](int tick) {
    for (++inside; inside < 4;) std::this_thread::yield();
    return std::to_string(tick);
  };
  const auto own = [](std::string text) { return std::make_unique<std::string>(text + "!"); };
  auto data = Ticks().map(BatchLambda<int, std::string>(meet)).map(BatchLambda<std::string, std::unique_ptr<std::string>>(own));
  std::string all;
  for (auto& text : batches(*make_data_loader(data, DataLoaderOptions().workers(4)))) all += *text;
  CHECK(all == "0!1!2!3!" && **data.get_batch(1) == "0!");
  THROWS("batches that have a size()", make_data_loader(Ticks(), DataLoaderOptions().drop_last(true)));
  auto failing = Ticks().map(BatchLambda<int>([](int) -> int { throw std::out_of_range("in the map"); }));
  CHECK(throws<std::out_of_range>("in the map", [&] { batches(*make_data_loader(failing, DataLoaderOptions().workers(2))); }));
}

static void it_resumes_only_if_its_hooks_save_something() {
  const auto options = DataLoaderOptions(2).workers(2);
  auto first = make_data_loader(make_shared_dataset<Resumable>(7), options), second = make_data_loader(make_shared_dataset<Resumable>(7), options);
  first->next();
  second->restore(first->save());
  CHECK(order(*second) == range(7, 2));
  THROWS("save and load hooks", make_data_loader(make_shared_dataset<Counter>(7))->save());
  auto stubbed = make_data_loader(make_shared_dataset<Stubbed>(7));
  CHECK(order(*stubbed) == range(7));
  THROWS("wrote nothing", stubbed->save());
}

struct Endless : StreamDataset<Endless, Ints> {
  Ints get_batch(size_t count) override { return next += static_cast<int>(count), range(next, next - static_cast<int>(count)); }
  std::optional<size_t> size() const override { return std::nullopt; }
  int next = 0;
};

static void a_stream_sampler_cuts_an_endless_source() {
  auto loader = make_data_loader(Endless(), samplers::StreamSampler(5), DataLoaderOptions(2).workers(2));
  CHECK(batches(*loader) == std::vector<Ints>{{0, 1}, {2, 3}, {4}} && order(*loader) == range(10, 5));
}

static void a_thread_buffer_runs_any_range_and_starts_afresh_after_a_break() {
  std::list<std::string> words{"a", "b", "c"};
  ThreadBuffer buffer(words, 2);
  CHECK(*buffer.begin() == "a" && batches(buffer) == std::vector<std::string>{"a", "b", "c"} && words.back() == "c");
  ThreadBuffer owning(range(3));
  CHECK(batches(owning) == range(3));
  THROWS("buffer_size is 0", ThreadBuffer(range(3), 0));
}

static void a_thread_buffer_passes_on_its_sources_exception() {
  const auto own = Lambda<int, std::unique_ptr<int>>([](int i) { return i == 3 ? throw std::domain_error("three") : std::make_unique<int>(i); });
  auto loader = make_data_loader(Numbers(5).map(own), in_order(1));
  ThreadBuffer buffer(*loader, 8, 10s);
  Ints seen;
  CHECK(throws<std::domain_error>("three", [&] {
    for (auto& batch : buffer) seen.push_back(*batch[0]);
  }));
  CHECK(seen == range(3) && *batches(buffer).at(0)[0] == 4);
}

int main() {
  RUN(it_is_reset_before_each_epoch_and_keeps_its_order_with_any_workers);
  RUN(drop_last_is_honoured_and_shuffling_is_refused);
  RUN(its_maps_run_in_parallel_and_may_change_the_type);
  RUN(it_resumes_only_if_its_hooks_save_something);
  RUN(a_stream_sampler_cuts_an_endless_source);
  RUN(a_thread_buffer_runs_any_range_and_starts_afresh_after_a_break);
  RUN(a_thread_buffer_passes_on_its_sources_exception);
}
