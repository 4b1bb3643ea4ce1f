// W2: Fashion-MNIST in memory, shuffled, normalised to float32 and batched. Usage: dense IMAGES LABELS (plain IDX)
#include <ATen/Parallel.h>
#include <batchline.h>
#include <malloc.h>
#include <torch/data.h>

#include <cmath>
#include <fstream>
#include <numeric>

#include "rounds.hpp"

constexpr int64_t kSamples = 60000, kPixels = 784, kBatch = 256;
constexpr float kMean = 0.2860f, kStd = 0.3530f, kFactor = 1 / (255 * kStd), kOffset = -kMean / kStd;
static torch::Tensor images, labels;

static torch::Tensor read_idx(const char* path, int header, int64_t bytes) {
  torch::Tensor tensor = torch::empty({bytes}, torch::kByte);
  expect(std::ifstream(path).seekg(header).read(static_cast<char*>(tensor.data_ptr()), bytes).good(), path);
  return tensor;
}

/// The best that one thread can do by hand: one reused buffer, this machine's widest vectors, and prefetch.
static double tuned_loop() {
  constexpr int kAhead = 4;
  alignas(64) static float x[kBatch * kPixels];
  static int64_t y[kBatch];
  static std::vector<uint32_t> order = [] {
    std::vector<uint32_t> indices(kSamples + kAhead);
    std::iota(indices.begin(), indices.end() - kAhead, 0);
    return indices;
  }();
  static uint64_t state = 88172645463325252;
  for (uint64_t left = kSamples; left > 1; --left) {
    state = state * 0xd1342543de82ef95 + 1;
    std::swap(order[left - 1], order[(state >> 32) * left >> 32]);
  }
  const uint8_t *__restrict pixels = images.data_ptr<uint8_t>(), *classes = labels.data_ptr<uint8_t>();
  for (int64_t at = 0; at < kSamples; ++at) {
    for (int line = 0; line < kPixels + 48; line += 64) __builtin_prefetch(pixels + order[at + kAhead] * kPixels + line);
    const uint8_t* __restrict source = pixels + order[at] * kPixels;
    float* __restrict target = x + at % kBatch * kPixels;
    for (int pixel = 0; pixel < kPixels; ++pixel) target[pixel] = source[pixel] * kFactor + kOffset;
    y[at % kBatch] = classes[order[at]];
    // The compiler must believe that each batch is read.
    if (at % kBatch == kBatch - 1) asm volatile("" : : "r"(x), "r"(y) : "memory");
  }
  return kSamples;
}

struct Selected : torch::data::datasets::BatchDataset<Selected, torch::data::Example<>> {
  torch::data::Example<> get_batch(c10::ArrayRef<size_t> indices) override {
    const auto rows = torch::from_blob(const_cast<size_t*>(indices.data()), {std::ssize(indices)}, torch::kLong);
    return {images.index_select(0, rows).to(torch::kFloat).mul_(kFactor).add_(kOffset), labels.index_select(0, rows)};
  }
  std::optional<size_t> size() const override { return kSamples; }
};

static Contender libtorch(size_t workers) {
  std::shared_ptr loader =
      torch::data::make_data_loader(Selected(), torch::data::DataLoaderOptions(kBatch).workers(workers).max_jobs(4 * workers));
  return {"libtorch index_select, " + std::to_string(workers) + " workers", [loader] {
            int64_t samples = 0;
            for (auto& batch : *loader) samples += std::isfinite(batch.data.template data_ptr<float>()[400]) ? batch.data.size(0) : 0;
            expect(samples == kSamples, "libtorch's epoch");
            return static_cast<double>(samples);
          }};
}

static void ok(bl_status status) { expect(status == BL_OK, bl_last_error()); }

/// Checks the first `checked` rows of each batch, at every `step`-th pixel.
static double batchline_epoch(bl_loader* loader, size_t checked, int step) {
  const uint8_t *pixels = images.data_ptr<uint8_t>(), *classes = labels.data_ptr<uint8_t>();
  uint64_t samples = 0, index_sum = 0;
  bool right = true;
  for (bl_batch* batch; bl_loader_next(loader, &batch) == BL_OK; bl_batch_free(batch)) {
    bl_field x, y;
    if (bl_batch_field(batch, "x", &x) != BL_OK || bl_batch_field(batch, "y", &y) != BL_OK) ok(BL_END);
    const uint64_t *indices = bl_batch_indices(batch), size = bl_batch_size(batch);
    for (size_t row = 0; row < std::min(checked, size); ++row) {
      right &= static_cast<uint8_t*>(y.data)[row] == classes[indices[row]];
      for (int pixel = 400 % step; pixel < kPixels; pixel += step) {
        const float expected = pixels[indices[row] * kPixels + pixel] * kFactor + kOffset;
        right &= std::abs(static_cast<float*>(x.data)[row * kPixels + pixel] - expected) < 1e-5f;
      }
    }
    samples += size;
    index_sum = std::accumulate(indices, indices + size, index_sum);
  }
  expect(right && samples == kSamples && index_sum == kSamples * (kSamples - 1) / 2, "batchline's epoch");
  return kSamples;
}

static Contender batchline(const bl_dataset* dataset, int workers) {
  bl_options options = BL_OPTIONS_INIT;
  options.batch_size = kBatch, options.workers = workers, options.shuffle = true;
  bl_loader* made;
  ok(bl_loader_new(dataset, &options, &made));
  std::shared_ptr<bl_loader> loader(made, bl_loader_free);
  batchline_epoch(made, kBatch, 1);
  return {"batchline, " + std::to_string(workers) + " workers", [loader] { return batchline_epoch(loader.get(), 1, kPixels); }};
}

int main(int, char** argv) {
  // libtorch's best settings: no threads within an operator, and an allocator that keeps freed pages.
  at::set_num_threads(1);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  images = read_idx(argv[1], 16, kSamples * kPixels).view({kSamples, 28, 28});
  labels = read_idx(argv[2], 8, kSamples);

  const bl_file files[] = {{.field = "x", .path = argv[1]}, {.field = "y", .path = argv[2]}};
  bl_dataset *raw, *dataset;
  bl_steps* steps;
  ok(bl_dataset_from_idx(files, 2, NULL, &raw));
  ok(bl_steps_new(&steps));
  ok(bl_steps_normalize(steps, 1.0 / 255, kMean, kStd));
  ok(bl_dataset_transform(raw, &files[0].field, 1, steps, &dataset));
  race({{"tuned loop, one thread", tuned_loop}, libtorch(0), libtorch(1), libtorch(2), batchline(dataset, 0),
        batchline(dataset, 1), batchline(dataset, 2)});
}
