// W4: one cold epoch of patches, with a 10 ms step. Prints patches a second, the longest stall and the share of waiting
// after the first filling, the peak memory and its estimate.
// Usage: patches PER_VOLUME FACTOR JITTER_MS STEP_MS FILE...
#include <batchline.hpp>
#include <cmath>
#include <fstream>
#include <thread>

#include "rounds.hpp"

static void sleep_ms(double ms) { std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(ms)); }

/// A file on storage that takes `delay_ms` to start each read of it all.
struct Slow {
  std::string path;
  double delay_ms;

  bl_file file() {
    bl_file slow{};
    slow.path = path.c_str(), slow.size = std::filesystem::file_size(path), slow.user_data = this;
    slow.read = [](void* self, uint64_t offset, void* buffer, size_t bytes, bl_call*) {
      if (bytes > 1 << 16) sleep_ms(static_cast<Slow*>(self)->delay_ms);
      std::ifstream stream(static_cast<Slow*>(self)->path, std::ios::binary);
      return stream.seekg(offset).read(static_cast<char*>(buffer), bytes) ? BL_OK : BL_ERROR_IO;
    };
    return slow;
  }
};

int main(int count, char** arguments) {
  using namespace batchline;
  const double jitter_ms = atof(arguments[3]), step_ms = atof(arguments[4]), before = peak_bytes(), start = seconds();
  std::vector<Slow> storage;
  std::vector<Files> subjects;
  for (int at = 5; at < count; ++at) storage.push_back({arguments[at], at % 16 == 0 ? jitter_ms : 0});
  for (Slow& slow : storage) subjects.push_back({{"t1", jitter_ms > 0 ? File(slow.file()) : File(slow.path)}});
  Steps steps;
  PatchOptions options({64, 64, 64}, 64, atoi(arguments[1]));
  options.prefetch_filling_subject_factor = atof(arguments[2]), options.allow_mixed_spaces = true;
  options.transforms = {{"t1", steps.cast(BL_FLOAT32).handle()}};
  const PatchQueue queue(subjects, options);
  const auto loader = make_data_loader(queue, DataLoaderOptions(4).workers(2).seed(1).memory_limit(8ull << 30));

  size_t patches = 0;
  double asked = start, filled = 0, waited = 0, longest = 0, value = 0;
  std::array<int32_t, 4> place{};
  for (auto& batch : *loader) {
    const double now = seconds();
    if (patches == 0) filled = now;
    else waited += now - asked, longest = std::max(longest, now - asked);
    const int32_t* at = batch["location"].data_ptr<int32_t>();
    if (const float centre = batch["t1"].data_ptr<float>()[(32 * 64 + 31) * 64 + 30]) {
      value = centre, place = {*batch["subject"].data_ptr<int32_t>(), at[0] + 32, at[1] + 31, at[2] + 30};
    }
    patches += batch.size();
    sleep_ms(step_ms);
    asked = seconds();
  }
  std::printf("%f %f %f %f %f\n", patches / (asked - start), 1e3 * longest, waited / (asked - filled), peak_bytes() - before,
              static_cast<double>(queue.memory_estimate()));

  const Volume volume = read_nifti(storage[place[0]].path);
  const size_t voxel = (place[1] * volume->shape[2] + place[2]) * volume->shape[3] + place[3];
  const double expected = volume->dtype == BL_UINT8 ? static_cast<uint8_t*>(volume->data)[voxel] : static_cast<float*>(volume->data)[voxel];
  expect(patches == subjects.size() * options.samples_per_volume && value != 0 && value == expected, "a voxel");
}
