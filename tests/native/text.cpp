// Text, tokenizers, packing and bucketing.
#include "fixtures.hpp"

using Ints = std::vector<int32_t>;

static const std::string kFiles = std::filesystem::path(__FILE__).parent_path().string() + "/../files/";

static File in_memory(const char* text) {
  bl_file file{};
  file.data = text, file.size = std::string_view(text).size();
  return file;
}

static Ints ints_of(const FieldBatch& batch, const char* name) {
  const auto values = batch[name].values<int32_t>();
  return {values.begin(), values.end()};
}

static void a_tokenizer_encodes_and_decodes() {
  const Tokenizer tokenizer(kFiles + "tokenizer.json");
  CHECK(tokenizer.encode("the loader") == Ints({2, 4, 5, 6, 3}));
  CHECK(tokenizer.encode("the loader", R"({"specialTokens": false, "maxLength": 1})") == Ints({4}));
  CHECK(tokenizer.decode({2, 4, 5, 6}) == "the loader" && tokenizer.decode({2}, true) == "[CLS]" && tokenizer.decode({}).empty());
  CHECK(tokenizer.id("##er") == 6 && !tokenizer.id("no"));
}

static void text_and_jsonl_are_tokenized_and_packed() {
  Steps steps;
  steps.tokenize(Tokenizer(kFiles + "tokenizer.json"), {}, false, "[SEP]");
  const bl_read_options stream = streaming();
  for (const FieldDataset& data : {from_text({in_memory("the rows\r\n\nof")}),
                                   from_jsonl({in_memory(R"([{"text": "the rows"}, {"text": "of"}])")}, "{}", &stream)}) {
    const auto loader = make_data_loader(data.transform("text", steps).pack("text", 4, {"bestFit", 99}), DataLoaderOptions(2).shuffle(false));
    size_t batches = 0;
    for (const FieldBatch& batch : *loader) {
      CHECK(ints_of(batch, "x") == Ints({4, 9, 8, 3, 10, 3, 99, 99}) && ints_of(batch, "y")[4] == 3);
      batches++;
    }
    CHECK(batches == 1);
  }
}

static void parquet_is_bucketed() {
  Steps steps;
  steps.tokenize(Tokenizer(kFiles + "tokenizer.json"));
  const auto data = from_parquet({kFiles + "notes.parquet"}, R"({"columns": ["id", "text"]})").transform("text", steps);
  const auto loader = make_data_loader(data, DataLoaderOptions(8).workers(2).pad({{"text"}}).bucket(Bucket{"text", 80}));
  int64_t sum = 0;
  for (const FieldBatch& batch : *loader) {
    CHECK(ints_of(batch, "text").size() <= 80);
    for (const int64_t id : batch["id"].values<int64_t>()) sum += id + 1;
  }
  CHECK(data.size() == 40 && sum == 40 * 41 / 2);
}

int main() {
  RUN(a_tokenizer_encodes_and_decodes);
  RUN(text_and_jsonl_are_tokenized_and_packed);
  RUN(parquet_is_bucketed);
}
