// W1: what it costs to hand a batch from a worker to the consumer. One dataset serves both libraries.
#include <torch/data.h>

#include <atomic>
#include <batchline.hpp>
#include <ctime>
#include <numeric>
#include <thread>

#include "rounds.hpp"

constexpr size_t kBatch = 64, kBatches = 2048;

template <template <typename, typename> typename Dataset>
struct Integers : Dataset<Integers<Dataset>, int64_t> {
  int64_t get(size_t index) override { return static_cast<int64_t>(index); }
  std::optional<size_t> size() const override { return kBatch * kBatches; }
};

template <typename Loader>
Contender contender(const std::string& name, std::unique_ptr<Loader> owned) {
  return {name, [name, loader = std::shared_ptr<Loader>(std::move(owned))] {
            int64_t next = 0;
            bool right = true;
            for (auto& batch : *loader) {
              right &= batch.size() == kBatch && batch.back() == next + int64_t{kBatch} - 1;
              next += kBatch;
            }
            expect(right && next == kBatch * kBatches, name);
            return double{kBatches};
          }};
}

/// What the machine allows: one thread passes the same vectors to another, with no lock, clock or sleep.
double bare_ring(size_t depth) {
  struct alignas(64) Slot {
    std::atomic<bool> full{false};
    std::vector<int64_t> batch;
    void await(bool wanted) const {
      for (int spins = 0; full.load(std::memory_order_acquire) != wanted; ++spins) {
        if (spins > 1000) std::this_thread::yield();
      }
    }
  };
  constexpr size_t kCount = 16 * kBatches;
  std::vector<Slot> ring(depth);
  std::jthread producer([&] {
    for (size_t number = 0; number < kCount; ++number) {
      std::vector<int64_t> batch(kBatch);
      std::iota(batch.begin(), batch.end(), number * kBatch);
      Slot& slot = ring[number % depth];
      slot.await(false);
      slot.batch = std::move(batch);
      slot.full.store(true, std::memory_order_release);
    }
  });
  bool right = true;
  for (size_t number = 0; number < kCount; ++number) {
    Slot& slot = ring[number % depth];
    slot.await(true);
    const std::vector<int64_t> batch = std::move(slot.batch);
    slot.full.store(false, std::memory_order_release);
    right &= static_cast<size_t>(batch.back()) == (number + 1) * kBatch - 1;
  }
  expect(right, "the bare ring");
  return kCount;
}

int main() {
  std::vector<Contender> contenders;
  for (size_t depth : {4, 64}) {
    const std::string suffix = depth == 4 ? ", default depth" : ", depth 64";
    contenders.push_back(contender("libtorch" + suffix, torch::data::make_data_loader<torch::data::samplers::SequentialSampler>(
        Integers<torch::data::datasets::Dataset>(), torch::data::DataLoaderOptions(kBatch).workers(2).max_jobs(depth))));
    contenders.push_back(contender("batchline" + suffix, batchline::make_data_loader<batchline::samplers::SequentialSampler>(
        Integers<batchline::datasets::Dataset>(), batchline::DataLoaderOptions(kBatch).workers(2).max_jobs(depth))));
    contenders.push_back({"a bare ring" + suffix, [depth] { return bare_ring(depth); }});
  }
  race(contenders);

  // Every loader is still open, with its ring full.
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::seconds(1));
  std::printf("idle\t%f\n", static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC);
}
