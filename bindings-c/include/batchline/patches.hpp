// Volumes and their patches. The C function that each calls says what it does.
#pragma once

#include "readers.hpp"

namespace batchline {

/// A bl_volume that the library made, which frees itself.
using Volume = std::shared_ptr<bl_volume>;

/// For some fields, the steps of their whole volumes. The steps must last until the dataset is made.
using VolumeSteps = std::vector<bl_volume_steps>;

namespace detail {

template <typename Function, typename... Args>
Volume make_volume(Function function, Args... args) {
  Volume volume(new bl_volume{}, [](bl_volume* owned) { bl_volume_free(owned), delete owned; });
  check(function(args..., volume.get()));
  return volume;
}

}  // namespace detail

inline Volume read_nifti(const File& file) {
  const bl_file source = file.as_file();
  return detail::make_volume(bl_read_nifti, &source, nullptr);
}

inline std::string write_nifti(const bl_volume& volume, bool gzip = false) {
  const std::vector<uint8_t> bytes = detail::bytes_from(bl_write_nifti, &volume, gzip);
  return {bytes.begin(), bytes.end()};
}

/// bl_patch_options, with lists that own their items.
struct PatchOptions {
  PatchOptions(std::array<size_t, 3> size, uint64_t length, uint64_t samples)
      : patch_size(size), max_length(length), samples_per_volume(samples) {}

  std::array<size_t, 3> patch_size;
  uint64_t max_length, samples_per_volume;
  /// Empty, or each subject's own count or BL_UNSET.
  std::vector<int64_t> num_samples;
  VolumeSteps transforms;
  std::optional<std::string> label, weights;
  std::vector<bl_label_share> probabilities;
  double prefetch_filling_subject_factor = 1;
  bool shuffle_subjects = true, shuffle_patches = true, allow_mixed_spaces = false;
  uint64_t cache_bytes = 0;

  bl_patch_options plain(size_t subjects) const {
    detail::require(num_samples.empty() || num_samples.size() == subjects, "num_samples needs a count for each subject");
    return {sizeof(bl_patch_options),
            {patch_size[0], patch_size[1], patch_size[2]},
            max_length,
            samples_per_volume,
            num_samples.empty() ? nullptr : num_samples.data(),
            transforms.data(),
            transforms.size(),
            label ? label->c_str() : nullptr,
            probabilities.data(),
            probabilities.size(),
            weights ? weights->c_str() : nullptr,
            prefetch_filling_subject_factor,
            shuffle_subjects,
            shuffle_patches,
            allow_mixed_spaces,
            cache_bytes};
  }
};

/// Random patches of subjects, which are files or the samples of another dataset.
class PatchQueue : public FieldDataset {
 public:
  PatchQueue(const std::vector<Files>& subjects, const PatchOptions& options) : FieldDataset(open(subjects, options)) {}
  PatchQueue(const FieldDataset& subjects, const PatchOptions& options) : FieldDataset(open(subjects, options)) {}

  uint64_t prefetch_subjects() const { return bl_dataset_prefetch_subjects(handle()); }
  uint64_t memory_estimate() const { return bl_dataset_memory_estimate(handle()); }

 private:
  static FieldDataset open(const std::vector<Files>& subjects, const PatchOptions& options) {
    std::vector<bl_file> files;
    for (const Files& subject : subjects) {
      detail::require(subject.size() == subjects[0].size(), "every subject needs the same fields");
      for (const bl_file& file : detail::c_files(subject)) files.push_back(file);
    }
    const bl_patch_options plain = options.plain(subjects.size());
    return make(bl_dataset_from_patches, files.data(), subjects.size(), subjects.empty() ? 0 : subjects[0].size(), &plain, nullptr);
  }

  static FieldDataset open(const FieldDataset& subjects, const PatchOptions& options) {
    const bl_patch_options plain = options.plain(subjects.size().value_or(0));
    return make(bl_dataset_patches, subjects.handle(), &plain);
  }
};

inline FieldDataset grid_patches(const Files& subject, std::array<size_t, 3> size, std::array<size_t, 3> overlap = {},
                                 bl_padding padding = BL_PADDING_NONE, double fill = 0, const VolumeSteps& transforms = {}) {
  const bl_grid_options grid = {sizeof grid, {size[0], size[1], size[2]}, {overlap[0], overlap[1], overlap[2]},
                                padding,     fill,                        transforms.data(), transforms.size()};
  return FieldDataset::make(bl_dataset_from_grid, detail::c_files(subject).data(), subject.size(), &grid, nullptr);
}

class GridAggregator {
 public:
  explicit GridAggregator(const FieldDataset& grid, bl_overlap_mode mode = BL_OVERLAP_CROP, bool argmax = false) {
    bl_aggregator* made = nullptr;
    detail::check(bl_aggregator_new(grid.handle(), mode, argmax, &made));
    aggregator_.reset(made, bl_aggregator_free);
  }

  /// `output` has a row for each of `batch`'s.
  void add(const bl_array& output, const FieldBatch& batch) {
    detail::require(output.ndim > 0 && output.shape[0] == batch.size(), "the output needs a row for each patch");
    detail::check(bl_aggregator_add(aggregator_.get(), &output, batch["location"].data_ptr<int32_t>()));
  }

  Volume result() { return detail::make_volume(bl_aggregator_result, aggregator_.get()); }
  Volume original_result() { return detail::make_volume(bl_aggregator_original_result, aggregator_.get()); }

 private:
  std::shared_ptr<bl_aggregator> aggregator_;
};

}  // namespace batchline
