// Datasets of named fields, which the library reads, transforms and stacks itself.
#pragma once

#include <map>

#include "field_batch.hpp"
#include "steps.hpp"

namespace batchline {

/// How a dataset is split. `stratify` and `groups` have a number or a string for each sample.
struct SplitOptions {
  uint64_t seed = 0;
  /// Every part gets its share of each class.
  detail::Labels stratify = {};
  /// A group stays in one part.
  detail::Labels groups = {};
  /// False keeps the order.
  bool shuffle = true;
};

/// What a field must be like for its sample to be kept. All that is set must hold.
struct Condition {
  /// For each of its numbers.
  detail::Number min = {}, max = {};
  /// For its first axis, or the characters of its text.
  detail::Number min_length = {}, max_length = {};
  /// Numbers, strings, or the names of classes.
  detail::Labels one_of = {};
};

/// How documents are packed.
struct PackOptions {
  /// "split" or "bestFit".
  std::string strategy = "split";
  /// The token that `x` is padded with.
  int32_t pad = 0;
  /// A field with a flag for each token. A token whose flag is false is no target.
  detail::Label loss_mask = {};
};

/// An immutable description of data. Copying it is cheap, and each method gives a new dataset.
class FieldDataset {
 public:
  /// Takes over a dataset that was made in C.
  explicit FieldDataset(bl_dataset* dataset) : dataset_(dataset, detail::Free()) {}

  /// Calls a C function whose last argument receives a dataset.
  template <typename Function, typename... Args>
  static FieldDataset make(Function function, Args... args) {
    return FieldDataset(detail::make<bl_dataset>(function, args...).release());
  }

  std::optional<size_t> size() const {
    const int64_t length = bl_dataset_length(handle());
    return length < 0 ? std::nullopt : std::optional<size_t>(static_cast<size_t>(length));
  }

  FieldDataset transform(std::initializer_list<const char*> fields, const Steps& steps) const {
    return make(bl_dataset_transform, handle(), fields.begin(), fields.size(), steps.handle());
  }

  FieldDataset transform(const std::string& field, const Steps& steps) const { return transform({field.c_str()}, steps); }

  /// For steps that take a whole batch, such as mix_up(). It comes after all that is done to single samples.
  FieldDataset transform_batch(std::initializer_list<const char*> fields, const Steps& steps) const {
    return make(bl_dataset_transform_batch, handle(), fields.begin(), fields.size(), steps.handle());
  }

  /// Keeps samples as they are at this point, up to `limit` bytes, or else 1 GiB. No random step may come before.
  FieldDataset cache(const detail::Number& limit = {}) const { return apply("cache", {{"limit", limit.json}}); }

  /// Only the named fields. A built-in dataset then neither reads nor decodes the others.
  FieldDataset select(std::initializer_list<const char*> fields) const {
    return make(bl_dataset_select, handle(), fields.begin(), fields.size());
  }

  /// Sets the role of each of some fields, such as {{"depth", "image"}}.
  FieldDataset with_roles(const std::map<std::string, std::string>& roles) const {
    return apply("withRoles", {{"roles", detail::object_of_strings(roles)}});
  }

  /// Gives some fields new names, such as {{"y", "label"}}.
  FieldDataset rename(const std::map<std::string, std::string>& names) const {
    return apply("rename", {{"names", detail::object_of_strings(names)}});
  }

  /// Names the labels 0, 1, 2 and so on.
  FieldDataset with_classes(const std::vector<std::string>& classes) const {
    return apply("withClasses", {{"classes", detail::Labels(classes).json}});
  }

  /// The samples whose `field` meets `condition`. Of a built-in dataset, only that field is read.
  FieldDataset filter(const std::string& field, const Condition& condition) const {
    return apply("filter", {{"field", detail::json_string(field)},
                            {"min", condition.min.json},
                            {"max", condition.max.json},
                            {"minLength", condition.min_length.json},
                            {"maxLength", condition.max_length.json},
                            {"oneOf", condition.one_of.json}});
  }

  /// A stream of rows of `length` tokens from `field`, as the fields `x`, `y`, `segments` and `positions`.
  FieldDataset pack(const std::string& field, size_t length, const PackOptions& options = {}) const {
    return apply("pack", {{"field", detail::json_string(field)},
                          {"length", std::to_string(length)},
                          {"strategy", detail::json_string(options.strategy)},
                          {"pad", std::to_string(options.pad)},
                          {"lossMask", options.loss_mask.json}});
  }

  /// A batch of only that sample, with the random draws that it has in a loader with `seed` and no shuffle.
  FieldBatch get(uint64_t index, uint64_t seed = 0, uint64_t epoch = 0) const {
    return FieldBatch(detail::make<bl_batch>(bl_dataset_get, handle(), index, seed, epoch));
  }

  /// The fields of one sample, which last as long as this dataset. It is empty where they are not known.
  std::vector<bl_field_schema> schema() const {
    std::vector<bl_field_schema> fields;
    while (const bl_field_schema* field = bl_dataset_schema(handle(), fields.size())) fields.push_back(*field);
    return fields;
  }

  /// One batch of all the samples, with only that field.
  FieldBatch column(const std::string& name) const {
    return FieldBatch(detail::make<bl_batch>(bl_dataset_column, handle(), name.c_str()));
  }

  Moments moments(const std::string& name) const {
    const FieldBatch batch(detail::make<bl_batch>(bl_dataset_moments, handle(), name.c_str()));
    const auto mean = batch["mean"].values<double>(), std = batch["std"].values<double>();
    return {{mean.begin(), mean.end()}, {std.begin(), std.end()}};
  }

  /// An image's path within its folder, or the stem of an archive's sample. For other samples it is empty.
  std::string name(uint64_t index) const {
    size_t length = 0;
    const char* text = bl_dataset_name(handle(), index, &length);
    return {text ? text : "", length};
  }

  /// The name of each label.
  std::vector<std::string> classes() const { return names(bl_dataset_class); }
  /// The name of each place in a table's `x`.
  std::vector<std::string> features() const { return names(bl_dataset_feature); }
  std::vector<std::string> categories(const std::string& column) const { return names(bl_dataset_category, column.c_str()); }

  FieldDataset subset(const std::vector<uint64_t>& indices) const {
    return make(bl_dataset_subset, handle(), indices.data(), indices.size());
  }

  /// Random parts that share no sample. The fractions add up to 1.
  std::vector<FieldDataset> split(const std::vector<double>& fractions, uint64_t seed = 0) const {
    std::vector<bl_dataset*> parts(fractions.size() + 1);
    detail::check(bl_dataset_split(handle(), fractions.data(), fractions.size(), seed, parts.data()));
    return std::vector<FieldDataset>(parts.begin(), parts.end() - 1);
  }

  /// The same, by classes, by groups or in order.
  std::vector<FieldDataset> split_with(const std::vector<double>& fractions, const SplitOptions& options) const {
    std::vector<FieldDataset> parts;
    do {
      parts.push_back(apply("split", {{"fractions", detail::Numbers(fractions).json},
                                      {"part", std::to_string(parts.size())},
                                      {"seed", std::to_string(options.seed)},
                                      {"stratify", options.stratify.json},
                                      {"groups", options.groups.json},
                                      {"shuffle", detail::Flag(options.shuffle).json}}));
    } while (parts.size() < fractions.size());
    return parts;
  }

  /// Where it is a part of another dataset, its samples' indices in that one.
  std::vector<uint64_t> indices() const {
    std::vector<uint64_t> list(size().value_or(0));
    detail::check(bl_dataset_indices(handle(), list.data()));
    return list;
  }

  bl_dataset* handle() const { return dataset_.get(); }

 private:
  FieldDataset apply(const char* method, const detail::Entries& options) const {
    return make(bl_dataset_apply, handle(), method, detail::object_of(options).c_str());
  }

  template <typename Function, typename... Args>
  std::vector<std::string> names(Function function, Args... args) const {
    std::vector<std::string> list;
    while (const char* name = function(handle(), args..., list.size())) list.emplace_back(name);
    return list;
  }

  std::shared_ptr<bl_dataset> dataset_;
};

}  // namespace batchline
