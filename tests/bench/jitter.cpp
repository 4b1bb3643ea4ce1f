// W5: the share of its time that a consumer waits for a producer of uneven speed. Usage: jitter SCHEDULES
#include <batchline.hpp>
#include <fstream>
#include <sstream>
#include <thread>

#include "rounds.hpp"

static void sleep_for(double time) { std::this_thread::sleep_for(std::chrono::duration<double>(time)); }

struct Producer : batchline::StatefulDataset<Producer, size_t> {
  explicit Producer(std::vector<double> schedule) : times(std::move(schedule)) {}

  std::optional<size_t> get_batch(size_t) override {
    if (next == times.size()) return std::nullopt;
    sleep_for(times[next]);
    return next++;
  }

  void reset() override { next = 0; }

  std::vector<double> times;
  size_t next = 0;
};

template <typename Items>
static void consume(const std::string& name, Items&& items, size_t count) {
  const double start = seconds();
  double busy = 0, end = start;
  size_t expected = 0;
  for (size_t item : items) {
    expect(item == expected++, name);
    const double began = seconds();
    sleep_for(0.004);
    busy += (end = seconds()) - began;
  }
  expect(expected == count, name);
  std::printf("%s\t%f\n", name.c_str(), 1 - busy / (end - start));
}

int main(int, char** argv) {
  std::ifstream schedules(argv[1]);
  for (std::string line, name; std::getline(schedules, line);) {
    std::istringstream words(line);
    words >> name;
    const Producer producer({std::istream_iterator<double>(words), {}});
    for (size_t size : {1, 2, 8}) {
      // With no workers, a loader is a plain range that produces as it is read.
      auto source = batchline::make_data_loader(producer);
      consume(name + " " + std::to_string(size), batchline::ThreadBuffer(*source, size), producer.times.size());
    }
    const auto options = batchline::DataLoaderOptions().workers(1).max_jobs(batchline::kAuto);
    consume(name + " auto", *batchline::make_data_loader(producer, options), producer.times.size());
  }
}
