// Learns to tell the hippocampus from the rest of a head, though it is 0.2% of the voxels: half the patches are centred on it.
// Usage: balanced_patches [FOLDER]. The folder is that of Debian's mricron-data.
#include <batchline.hpp>
#include <cmath>
#include <cstdio>

constexpr size_t kSide = 9, kVoxels = kSide * kSide * kSide;

int main(int count, char** arguments) try {
  using namespace batchline;
  const std::string folder = count > 1 ? arguments[1] : "/usr/share/mricron/templates";
  std::vector<Files> subjects;
  for (const char* scan : {"/ch2.nii.gz", "/ch2bet.nii.gz"}) {
    subjects.push_back({{"t1", folder + scan}, {"atlas", folder + "/aal.nii.gz"}});
  }

  Steps standardise;
  standardise.z_score();
  PatchOptions options({kSide, kSide, kSide}, /*max_length=*/1024, /*samples_per_volume=*/512);
  options.transforms = {{"t1", standardise.handle()}};
  // In this atlas 0 is unlabelled, and 37 and 38 are the left and the right hippocampus.
  options.label = "atlas";
  options.probabilities = {{0, 0.5}, {37, 0.25}, {38, 0.25}};
  const auto loader = make_data_loader(PatchQueue(subjects, options), DataLoaderOptions(32).workers(2).seed(1));

  std::vector<float> weights(kVoxels);
  float bias = 0;
  for (int epoch = 1; epoch <= 4; ++epoch) {
    double seen = 0, inside = 0, right = 0;
    for (auto& batch : *loader) {
      for (size_t row = 0; row < batch.size(); ++row) {
        const float* patch = batch["t1"].data_ptr<float>() + row * kVoxels;
        const bool is_inside = batch["atlas"].data_ptr<uint8_t>()[row * kVoxels + kVoxels / 2] != 0;
        const float score = std::inner_product(weights.begin(), weights.end(), patch, bias);
        const float error = static_cast<float>(is_inside) - 1 / (1 + std::exp(-score));
        for (size_t at = 0; at < kVoxels; ++at) weights[at] += 1e-4f * error * patch[at];
        bias += 0.05f * error;
        seen += 1, inside += is_inside, right += (score > 0) == is_inside;
      }
    }
    std::printf("Epoch %d: %.1f%% of the centres in the hippocampus, accuracy %.1f%%\n", epoch, 100 * inside / seen, 100 * right / seen);
  }
} catch (const batchline::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
