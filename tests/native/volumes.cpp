// Volumes through the C and C++ interfaces.
#include <map>

#include "fixtures.hpp"

/// Each voxel holds its own number, plus `from`.
struct Cube {
  explicit Cube(size_t side, int from = 0) : values(range(from + static_cast<int>(side * side * side), from)) {
    volume = {BL_INT32, {1, side, side, side}, values.data(), {2, 0, 0, 5, 0, 3, 0, 6, 0, 0, 4, 7, 0, 0, 0, 1}, nullptr};
    bytes = write_nifti(volume, true);
    file.data = bytes.data(), file.size = bytes.size();
  }

  bool equals(const bl_volume& other) const {
    return other.dtype == BL_INT32 && !memcmp(other.shape, volume.shape, sizeof volume.shape) &&
           std::equal(other.affine, other.affine + 16, volume.affine) && !memcmp(other.data, volume.data, 4 * values.size());
  }

  Ints values;
  bl_volume volume;
  std::string bytes;
  bl_file file{};
};

static void a_volume_survives_nifti() {
  Cube cube(5);
  CHECK(cube.equals(*read_nifti(cube.file)));
  cube.file.size -= 9;
  THROWS("cut short", read_nifti(cube.file));
}

/// Checks each patch of cubes of 6 whose numbers start at 1000 times their subject.
static std::map<int, int> counts(const PatchQueue& queue) {
  std::map<int, int> seen;
  const auto loader = make_data_loader(queue, DataLoaderOptions(1).workers(2));
  for (auto& batch : *loader) {
    const int subject = *batch["subject"].data_ptr<int32_t>(), *at = batch["location"].data_ptr<int32_t>();
    CHECK(batch["t1"].data_ptr<int32_t>()[7] == 1000 * subject + 36 * (at[3] - 1) + 6 * (at[4] - 1) + at[5] - 1);
    ++seen[subject];
  }
  return seen;
}

static void subjects_come_from_files_or_from_another_dataset() {
  const Cube first(6), second(6, 1000), small(1);
  PatchOptions options({2, 2, 2}, 8, 4);
  options.num_samples = {BL_UNSET, 9}, options.prefetch_filling_subject_factor = 1.5, options.shuffle_patches = false;
  const PatchQueue queue({{{"t1", first.file}}, {{"t1", second.file}}}, options);
  CHECK(queue.size() == 13 && queue.prefetch_subjects() == 3 && queue.memory_estimate() > 13 * 32);
  const std::map<int, int> expected = {{0, 4}, {1, 9}};
  CHECK(counts(queue) == expected);

  Ints both = first.values;
  both.insert(both.end(), second.values.begin(), second.values.end());
  CHECK(counts(PatchQueue(from_arrays({{"t1", Tensor(both, {2, 1, 6, 6, 6})}}), options)) == expected);
  THROWS("subject 1: a patch of [2, 2, 2] does not fit", PatchQueue({{{"t1", first.file}}, {{"t1", small.file}}}, options));
  THROWS("subject 1 has other fields", PatchQueue({{{"t1", first.file}}, {{"t2", second.file}}}, options));
}

static void a_grid_is_put_together_again() {
  const Cube cube(7);
  const auto grid = grid_patches({{"t1", cube.file}}, {4, 5, 6}, {2, 2, 4}, BL_PADDING_REFLECT);
  GridAggregator aggregator(grid);
  THROWS("never added", aggregator.result());
  const auto loader = make_data_loader(grid, DataLoaderOptions(5).workers(2));
  for (auto& batch : *loader) aggregator.add({nullptr, BL_INT32, 5, batch["t1"].shape, batch["t1"].data}, batch);
  CHECK(cube.equals(*aggregator.result()));
}

static void a_result_goes_back_into_the_original_space() {
  const Cube cube(5);
  Steps steps;
  steps.reorient("SLP").crop_or_pad({9, 8, 7});
  const auto grid = grid_patches({{"t1", cube.file}}, {4, 4, 4}, {}, BL_PADDING_NONE, 0, {{"t1", steps.handle()}});
  GridAggregator aggregator(grid);
  const auto loader = make_data_loader(grid, DataLoaderOptions(5).workers(2));
  for (auto& batch : *loader) aggregator.add({nullptr, BL_INT32, 5, batch["t1"].shape, batch["t1"].data}, batch);
  CHECK(cube.equals(*aggregator.original_result()));
}

static void unlike_subjects_need_an_option_and_a_cache_serves_the_second_epoch() {
  const Cube first(6);
  Cube second(6, 1000);
  second.volume.affine[0] = 1;
  second.bytes = write_nifti(second.volume, true);
  second.file.data = second.bytes.data(), second.file.size = second.bytes.size();
  PatchOptions options({2, 2, 2}, 8, 4);
  THROWS("allow_mixed_spaces", PatchQueue({{{"t1", first.file}}, {{"t1", second.file}}}, options));
  options.allow_mixed_spaces = true, options.cache_bytes = 1 << 20;
  const PatchQueue queue({{{"t1", first.file}}, {{"t1", second.file}}}, options);
  CHECK(counts(queue).size() == 2);
  const auto loader = make_data_loader(queue, DataLoaderOptions(1));
  CHECK(loader->next() && loader->stats()->cache_hit_rate == 1);
}

int main() {
  RUN(a_result_goes_back_into_the_original_space);
  RUN(unlike_subjects_need_an_option_and_a_cache_serves_the_second_epoch);
  RUN(a_volume_survives_nifti);
  RUN(subjects_come_from_files_or_from_another_dataset);
  RUN(a_grid_is_put_together_again);
}
