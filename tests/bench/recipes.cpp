// W8, W9, or photographs through a cache. Prints each epoch's samples a second, of which the first includes the opening.
// Usage: recipes augment|cached FOLDER, or recipes scans SCAN LABELS...
#include <batchline.hpp>
#include <cmath>
#include <numeric>

#include "rounds.hpp"

using namespace batchline;

static double start = seconds();

static void time_epochs(int epochs, const FieldDataset& data, size_t batch_size, const std::function<bool(const FieldBatch&)>& is_right) {
  const auto loader = make_data_loader(data, DataLoaderOptions(batch_size).workers(2));
  for (int epoch = 0; epoch < epochs; ++epoch, start = seconds()) {
    size_t samples = 0;
    for (auto& batch : *loader) samples += batch.size(), expect(is_right(batch), "a batch");
    expect(samples == data.size(), "the count");
    std::printf("%f\n", samples / (seconds() - start));
  }
}

static void augment(const std::string& folder) {
  std::string labels;
  for (int at = 0; at < 2048; ++at) labels += (at ? ", \"" : "\"") + std::to_string(10000 + at).substr(1) + "\": " + std::to_string(at % 1000);
  const auto photos = from_pipeline(R"({"version": 1, "source": {"fromImages": {"files": ")" + folder + R"(", "labels": {)" + labels + "}}}}");
  Steps steps;
  steps.random_resized_crop(224).random_flip().trivial_augment();
  steps.normalize(1.0 / 255, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}).channels_first().random_erasing();
  time_epochs(2, photos.transform("image", steps).transform_batch({"image", "label"}, Steps().mix_up(1000)), 64, [](const FieldBatch& batch) {
    const float* shares = batch["label"].data_ptr<float>();
    return std::abs(batch["image"].data_ptr<float>()[22500]) < 3 && std::abs(std::accumulate(shares, shares + 1000, -1.f)) < 1e-5;
  });
}

static void cached(const char* folder) {
  const auto resized = from_images(folder).transform("image", Steps().resize(256).center_crop(256));
  time_epochs(4, resized.cache().transform("image", Steps().random_crop(224).random_flip()), 64, [](const FieldBatch& batch) {
    const uint8_t* levels = batch["image"].data_ptr<uint8_t>();
    return batch["image"].shape[1] == 224 && std::any_of(levels, levels + 224 * 224, [](uint8_t level) { return level > 0; });
  });
}

static void scans(char** paths) {
  std::vector<Files> subjects;
  for (; *paths; paths += 2) subjects.push_back({{"t1", paths[0]}, {"seg", paths[1]}});
  Steps steps;
  PatchOptions options({48, 48, 48}, 32, 8);
  options.transforms = {{"t1", steps.reorient("RAS").resample(1.25).z_score().handle()}};
  options.label = "seg", options.probabilities = {{0, 1}, {82, 1}}, options.cache_bytes = 1 << 30;
  const auto data = PatchQueue(subjects, options).transform({"t1", "seg"}, Steps().random_affine(12, {}, {0.9, 1.1}));
  time_epochs(4, data, 8, [](const FieldBatch& batch) { return batch["t1"].shape[4] == 48 && std::abs(batch["t1"].data_ptr<float>()[56472]) < 9; });
}

int main(int, char** arguments) {
  const std::string workload = arguments[1];
  if (workload == "augment") augment(arguments[2]);
  else if (workload == "cached") cached(arguments[2]);
  else scans(arguments + 2);
}
