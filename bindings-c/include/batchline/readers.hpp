// Datasets from files. The bl_dataset function of each name says what it reads.
#pragma once

#include <filesystem>

#include "sources.hpp"

namespace batchline {

/// A path; or a bl_file, for memory or a function of yours.
class File {
 public:
  File(const char* path) : path_(path) {}
  File(std::string path) : path_(std::move(path)) {}
  File(const std::filesystem::path& path) : path_(path.string()) {}
  File(const bl_file& file) : file_(file) {}

  bl_file as_file(const char* field = nullptr) const {
    bl_file file = file_;
    file.field = field;
    if (path_) file.path = path_->c_str();
    return file;
  }

 private:
  std::optional<std::string> path_;
  bl_file file_{};
};

/// For each field, its name and its file.
using Files = std::vector<std::pair<std::string, File>>;

/// bl_csv_options, with lists that own their names.
struct CsvOptions {
  std::vector<std::string> features;
  std::optional<std::string> label;
  std::vector<std::string> categorical;
  bl_missing missing = BL_MISSING_DEFAULT;
  char delimiter = 0;
  char decimal = 0;
  int64_t header = BL_UNSET;
  int64_t quoted = BL_UNSET;
  /// Left empty, it is UTF-8, or that of `like`.
  std::string encoding;
  std::vector<std::pair<std::string, bl_column_type>> types;
  bl_column_type all_types = BL_COLUMN_INFERRED;
  std::optional<FieldDataset> like;
  std::optional<std::vector<std::string>> missing_values;
};

/// A number of channels, or "stored". Pictures have 3 for RGB, and 1 for grey.
struct Channels {
  Channels(int count) : json(std::to_string(count)) {}
  Channels(const char* word) : json(detail::json_string(word)) {}
  std::string json;
};

/// The options of JavaScript's fromImages.
struct ImageOptions {
  std::vector<std::string> classes;
  /// A map from the files' names or stems to names or numbers.
  detail::Labels labels;
  std::optional<Channels> channels;
  /// For a field, such as "image", the folder to take within its archive.
  std::map<std::string, std::string> folders;
  bool preload = false;
};

/// The options of JavaScript's fromAudio.
struct AudioOptions : ImageOptions {
  std::optional<size_t> sample_rate;
};

namespace detail {

inline std::vector<bl_file> c_files(const Files& files) {
  std::vector<bl_file> list;
  for (const auto& [field, file] : files) list.push_back(file.as_file(field.c_str()));
  return list;
}

inline std::vector<bl_file> c_files(const std::vector<File>& files) {
  std::vector<bl_file> list;
  for (const File& file : files) list.push_back(file.as_file());
  return list;
}

inline FieldDataset read_folders(const char* name, const std::string& files_json, const ImageOptions& options,
                                 std::optional<size_t> sample_rate = std::nullopt) {
  const std::string reader = object_of({{"files", files_json},
                                        {"classes", options.classes.empty() ? "" : Labels(options.classes).json},
                                        {"labels", options.labels.json},
                                        {"channels", options.channels ? options.channels->json : ""},
                                        {"folder", options.folders.empty() ? "" : object_of_strings(options.folders)},
                                        {"sampleRate", sample_rate ? std::to_string(*sample_rate) : ""},
                                        {"preload", Flag(options.preload).json}});
  const std::string pipeline = object_of({{"version", "1"}, {"source", object_of({{name, reader}})}});
  return FieldDataset::make(bl_dataset_from_pipeline, pipeline.c_str());
}

}  // namespace detail

/// The options that make a reader of shards give a stream.
inline bl_read_options streaming(int64_t window = BL_UNSET, int64_t interleave = BL_UNSET) {
  bl_read_options options = BL_READ_OPTIONS_INIT;
  options.stream = true;
  options.window = window;
  options.interleave = interleave;
  return options;
}

inline FieldDataset from_pipeline(const std::string& json) { return FieldDataset::make(bl_dataset_from_pipeline, json.c_str()); }

inline FieldDataset from_idx(const Files& files, const bl_read_options* options = nullptr) {
  return FieldDataset::make(bl_dataset_from_idx, detail::c_files(files).data(), files.size(), options);
}

inline FieldDataset from_npy(const Files& files, const bl_read_options* options = nullptr) {
  return FieldDataset::make(bl_dataset_from_npy, detail::c_files(files).data(), files.size(), options);
}

inline FieldDataset from_npz(const File& file, const std::vector<std::string>& fields = {},
                             const bl_read_options* options = nullptr) {
  const bl_file archive = file.as_file();
  return FieldDataset::make(bl_dataset_from_npz, &archive, detail::c_strings(fields).data(), fields.size(), options);
}

inline FieldDataset from_tokens(const std::vector<File>& files, uint64_t sequence_length,
                                bl_dtype raw_dtype = BL_FROM_HEADER, const bl_read_options* options = nullptr) {
  return FieldDataset::make(bl_dataset_from_tokens, detail::c_files(files).data(), files.size(), sequence_length, raw_dtype,
                            options);
}

inline FieldDataset from_images(const std::filesystem::path& folder, const std::vector<std::string>& classes = {}) {
  return FieldDataset::make(bl_dataset_from_images, folder.string().c_str(), detail::c_strings(classes).data(), classes.size());
}

/// The same with all options. It is a template so that names in braces always mean classes.
template <typename Options, typename = std::enable_if_t<std::is_same_v<Options, ImageOptions>>>
FieldDataset from_images(const std::filesystem::path& folder, const Options& options) {
  return detail::read_folders("fromImages", detail::json_string(folder.string()), options);
}

/// The steps that a Hugging Face preprocessor_config.json asks for.
inline Steps preprocess(const File& file) {
  const bl_file source = file.as_file();
  Steps steps;
  detail::check(bl_steps_preprocess(steps.handle(), &source));
  return steps;
}

/// A field for each folder. Files are paired by their paths without the extensions.
inline FieldDataset from_image_folders(const std::vector<std::pair<std::string, std::string>>& folders,
                                       const ImageOptions& options = {}) {
  return detail::read_folders("fromImages", detail::object_of_strings(folders), options);
}

inline FieldDataset from_image_files(const std::vector<File>& files, const std::vector<std::string>& classes = {}) {
  return FieldDataset::make(bl_dataset_from_image_files, detail::c_files(files).data(), files.size(),
                            detail::c_strings(classes).data(), classes.size());
}

/// The sound files in a folder or a zip archive, or those that a pattern stands for.
inline FieldDataset from_audio(const std::string& source, const AudioOptions& options = {}) {
  return detail::read_folders("fromAudio", detail::json_string(source), options, options.sample_rate);
}

inline FieldDataset from_tar(const std::vector<File>& files, const bl_read_options* options = nullptr) {
  return FieldDataset::make(bl_dataset_from_tar, detail::c_files(files).data(), files.size(), options);
}

inline FieldDataset from_csv(const File& file, const CsvOptions& table = {}, const bl_read_options* options = nullptr) {
  const auto features = detail::c_strings(table.features), categorical = detail::c_strings(table.categorical);
  std::vector<const char*> typed;
  std::vector<bl_column_type> types;
  for (const auto& [name, type] : table.types) {
    typed.push_back(name.c_str());
    types.push_back(type);
  }
  // An empty list must not read as none, so the pointer is kept from being null.
  std::vector<const char*> marks;
  if (table.missing_values) (marks = detail::c_strings(*table.missing_values)).push_back(nullptr);
  const bl_csv_options plain = {sizeof(bl_csv_options),
                                features.data(),
                                features.size(),
                                table.label ? table.label->c_str() : nullptr,
                                categorical.data(),
                                categorical.size(),
                                typed.data(),
                                types.data(),
                                types.size(),
                                table.all_types,
                                table.missing,
                                table.header,
                                table.quoted,
                                table.encoding.empty() ? nullptr : table.encoding.c_str(),
                                table.like ? table.like->handle() : nullptr,
                                table.delimiter,
                                table.decimal,
                                table.missing_values ? marks.data() : nullptr,
                                table.missing_values ? table.missing_values->size() : 0};
  const bl_file source = file.as_file();
  return FieldDataset::make(bl_dataset_from_csv, &source, &plain, options);
}

}  // namespace batchline
