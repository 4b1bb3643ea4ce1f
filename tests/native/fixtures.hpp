// Datasets and helpers for the C++ tests.
#pragma once

#include <algorithm>
#include <atomic>
#include <batchline.hpp>
#include <future>
#include <thread>

#include "check.h"

using namespace batchline;
using namespace std::chrono_literals;
using Ints = std::vector<int>;

inline Ints range(int end, int from = 0) {
  Ints numbers(static_cast<size_t>(end - from));
  std::iota(numbers.begin(), numbers.end(), from);
  return numbers;
}

inline Ints sorted(Ints numbers) { return std::sort(numbers.begin(), numbers.end()), numbers; }

/// Sample i is the number i. `before` runs first.
struct Numbers : datasets::Dataset<Numbers, int> {
  explicit Numbers(size_t samples, std::function<void(size_t)> hook = [](size_t) {}) : length(samples), before(hook) {}
  int get(size_t index) override { return before(index), static_cast<int>(index); }
  std::optional<size_t> size() const override { return length; }
  size_t length;
  std::function<void(size_t)> before;
};

template <typename Loader>
std::vector<typename Loader::BatchType> batches(Loader& loader) {
  std::vector<typename Loader::BatchType> all;
  for (auto& batch : loader) all.push_back(std::move(batch));
  return all;
}

template <typename Loader>
Ints order(Loader& loader) {
  Ints all;
  for (auto& batch : loader) all.insert(all.end(), batch.begin(), batch.end());
  return all;
}

inline DataLoaderOptions in_order(size_t batch_size, size_t workers = 0) {
  return DataLoaderOptions(batch_size).workers(workers).shuffle(false);
}

template <typename Exception = Error, typename Body>
bool throws(const char* words, Body body) {
  try {
    body();
  } catch (const Exception& error) {
    if (strstr(error.what(), words)) return true;
    fprintf(stderr, "thrown: %s\n", error.what());
  }
  return false;
}

#define THROWS(words, ...) CHECK(throws(words, [&] { (void)(__VA_ARGS__); }))
