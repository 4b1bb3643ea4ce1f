// Parquet, JSONL, plain text, and tokenizers. `options_json` has the options of JavaScript's function of the same name.
#pragma once

#include "readers.hpp"

namespace batchline {

inline FieldDataset from_parquet(const std::vector<File>& files, const std::string& options_json = "{}",
                                 const bl_read_options* options = nullptr) {
  return FieldDataset::make(bl_dataset_from_parquet, detail::c_files(files).data(), files.size(), options_json.c_str(), options);
}

inline FieldDataset from_jsonl(const std::vector<File>& files, const std::string& options_json = "{}",
                               const bl_read_options* options = nullptr) {
  return FieldDataset::make(bl_dataset_from_jsonl, detail::c_files(files).data(), files.size(), options_json.c_str(), options);
}

inline FieldDataset from_text(const std::vector<File>& files, const std::string& options_json = "{}",
                              const bl_read_options* options = nullptr) {
  return FieldDataset::make(bl_dataset_from_text, detail::c_files(files).data(), files.size(), options_json.c_str(), options);
}

/// A Hugging Face tokenizer.json, for Steps::tokenize() or by itself. Copying it is cheap.
class Tokenizer {
 public:
  explicit Tokenizer(const File& file) {
    const bl_file source = file.as_file();
    bl_tokenizer* loaded = nullptr;
    detail::check(bl_tokenizer_load(&source, &loaded));
    tokenizer_.reset(loaded, bl_tokenizer_free);
  }

  std::vector<int32_t> encode(std::string_view text, const std::string& options_json = "{}") const {
    return filled<std::vector<int32_t>>(text.size() + 8, bl_tokenizer_encode, text.data(), text.size(), options_json.c_str());
  }

  std::string decode(const std::vector<int32_t>& ids, bool special_tokens = false) const {
    return filled<std::string>(8 * ids.size(), bl_tokenizer_decode, ids.data(), ids.size(), special_tokens);
  }

  std::optional<int32_t> id(const std::string& token) const {
    const int64_t found = bl_tokenizer_id(handle(), token.c_str());
    return found < 0 ? std::nullopt : std::optional<int32_t>(static_cast<int32_t>(found));
  }

  operator detail::TokenizerFile() const {
    size_t length = 0;
    const char* text = bl_tokenizer_text(handle(), &length);
    return {detail::json_string({text, length})};
  }

  bl_tokenizer* handle() const { return tokenizer_.get(); }

 private:
  /// Calls `function` with room for `size` items, and again if there are more.
  template <typename List, typename Function, typename... Args>
  List filled(size_t size, Function function, Args... args) const {
    List list;
    do {
      list.resize(size);
      detail::check(function(handle(), args..., list.data(), list.size(), &size));
    } while (size > list.size());
    list.resize(size);
    return list;
  }

  std::shared_ptr<bl_tokenizer> tokenizer_;
};

}  // namespace batchline
