// Batches in the program's own memory.
#include <map>
#include <mutex>

#include "fixtures.hpp"

struct Counting : Allocator {
  void* allocate(size_t bytes) override {
    const std::lock_guard<std::mutex> lock(mutex);
    if (fails) throw std::bad_alloc();
    char* memory = static_cast<char*>(malloc(bytes + offset)) + offset;
    return ++allocations, live[memory] = bytes, memory;
  }

  void deallocate(void* memory, size_t bytes) noexcept override {
    const std::lock_guard<std::mutex> lock(mutex);
    CHECK(live.at(static_cast<char*>(memory)) == bytes);
    live.erase(static_cast<char*>(memory)), free(static_cast<char*>(memory) - offset);
  }

  bool holds(const bl_field& field) {
    const std::lock_guard<std::mutex> lock(mutex);
    const char* data = static_cast<char*>(field.data);
    const auto within = [&](const auto& own) { return own.first <= data && data + field.bytes <= own.first + own.second; };
    return reinterpret_cast<uintptr_t>(data) % 256 == 0 && std::any_of(live.begin(), live.end(), within);
  }

  std::mutex mutex;
  std::map<char*, size_t> live;
  size_t allocations = 0, offset = 0;
  bool fails = false;
};

static FieldDataset pictures() {
  std::vector<float> x(100 * 48);
  std::vector<int32_t> y(100);
  std::iota(x.begin(), x.end(), 0.0f);
  for (size_t at = 0; at < y.size(); ++at) y[at] = static_cast<int32_t>(at % 3);
  return from_arrays({{"image", Tensor(x, {100, 4, 4, 3})}, {"label", y}});
}

/// Checks that every field lies in the allocator's memory, and has the bytes that it has without one. Gives the allocations.
static size_t compare(const FieldDataset& data, DataLoaderOptions options) {
  const auto counting = std::make_shared<Counting>();
  {
    auto plain = make_data_loader(data, options.seed(1)), own = make_data_loader(data, options.allocator(counting));
    for (int epoch = 0; epoch < 3; ++epoch) {
      for (auto& batch : *own) {
        const FieldBatch expected = *plain->next();
        CHECK(bl_batch_field_count(batch.handle()) > 0);
        for (size_t at = 0; at < bl_batch_field_count(batch.handle()); ++at) {
          bl_field field;
          OK(bl_batch_field_at(batch.handle(), at, &field));
          CHECK(counting->holds(field) && memcmp(field.data, expected[field.name].data, field.bytes) == 0);
        }
      }
      CHECK(!plain->next());
    }
  }
  CHECK(counting->live.empty());
  return counting->allocations;
}

static void every_field_is_written_into_the_programs_memory_which_is_reused() {
  for (size_t workers : {0u, 3u}) {
    const auto options = DataLoaderOptions(3).workers(workers);
    CHECK(compare(pictures(), options) <= 2 * (2 * workers + 3));
    compare(pictures().transform("image", Steps().random_flip().cast(BL_BFLOAT16)), DataLoaderOptions(options).repeats(2));
    compare(pictures().transform_batch({"image", "label"}, Steps().mix_up(3)), options);
    compare(pictures().transform_batch({"image", "label"}, Steps().cut_mix(3)), options);
    const auto ragged = from_samples(20, [](size_t index, Call call) { call.put("ids", std::vector<int32_t>(1 + index, 7)); });
    compare(ragged, DataLoaderOptions(options).pad({{"ids", 0, "mask"}}));
    compare(ragged.pack("ids", 16), options);
  }
}

static void a_buffer_is_given_back_only_after_its_batch_and_its_loader() {
  auto counting = std::make_shared<Counting>();
  const std::weak_ptr<Counting> watched = counting;
  auto loader = make_data_loader(pictures(), in_order(10, 2).allocator(counting));
  std::optional<FieldBatch> batch = loader->next();
  loader->next(), loader.reset();
  CHECK(counting->live.size() == 2 && (*batch)["image"].values<float>()[479] == 479);
  counting.reset();
  CHECK(!watched.expired());
  batch.reset();
  CHECK(watched.expired());
}

static void a_failing_allocator_fails_its_batch_and_nothing_leaks() {
  const auto counting = std::make_shared<Counting>();
  auto loader = make_data_loader(pictures(), in_order(10).allocator(counting));
  counting->fails = true;
  THROWS("the allocator gave NULL for", loader->next());
  counting->fails = false, counting->offset = 4;
  THROWS("not aligned to 8 bytes", loader->next());
  counting->offset = 0;
  CHECK(counting->live.empty() && loader->next());
  THROWS("an allocator is for fields", make_data_loader(Numbers(3), DataLoaderOptions().allocator(counting)));

  bl_allocator half = detail::c_allocator(counting);
  bl_options options = BL_OPTIONS_INIT;
  bl_loader* refused;
  half.deallocate = nullptr, options.allocator = &half;
  FAILS(bl_loader_new(pictures().handle(), &options, &refused), INVALID_OPTION, "needs allocate and deallocate");
}

int main() {
  RUN(every_field_is_written_into_the_programs_memory_which_is_reused);
  RUN(a_buffer_is_given_back_only_after_its_batch_and_its_loader);
  RUN(a_failing_allocator_fails_its_batch_and_nothing_leaks);
}
