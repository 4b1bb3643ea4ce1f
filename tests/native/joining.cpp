// Datasets side by side, labels and masks of your own, archives, filters, splits and padding.
#include "fixtures.hpp"

template <typename T>
static std::vector<T> copy(const Field& field) {
  const auto values = field.values<T>();
  return {values.begin(), values.end()};
}

using Indices = std::vector<uint64_t>;
using Ints = std::vector<int32_t>;
using Names = std::vector<std::string>;

static void a_zip_joins_rows_strings_and_a_callback_and_is_padded() {
  const auto rows = from_rows("ids", {Tensor(Ints{1, 2}, {2}), Tensor(Ints{3}, {1})});
  const auto own = from_samples(3, [](uint64_t, Call call) { call.put("n", Tensor(Indices{call.index()}, {1})); });
  const auto data = zip({rows, from_strings("name", {"a", "b"}), own.subset({2, 0})}).rename({{"n", "index"}});
  Pad pad{"ids", -1, "mask", "start"};
  pad.multiple_of = 3, pad.mask_dtype = BL_INT32;
  const FieldBatch batch = *make_data_loader(data, DataLoaderOptions(2).workers(2).shuffle(false).pad({pad}))->begin();
  CHECK(copy<int32_t>(batch["ids"]) == Ints{-1, 1, 2, -1, -1, 3} && copy<int32_t>(batch["mask"]) == Ints{0, 1, 1, 0, 0, 1});
  CHECK(copy<uint64_t>(batch["index"]) == Indices{2, 0} && std::string(data.get(1)["name"].values<const char*>()[0]) == "b");
  THROWS("have a field \"ids\"", zip({rows, rows}));
  THROWS("row 1 has another name or type", from_rows("x", {Tensor(Ints{1}, {1}), Tensor(Indices{1}, {1})}));
}

static void paired_folders_in_an_archive_take_labels_and_are_filtered_and_split() {
  ImageOptions options;
  options.folders = {{"image", "images"}, {"mask", "masks"}};
  options.channels = 1;
  std::map<std::string, std::string> labels;
  for (int at = 0; at < 8; ++at) labels[std::to_string(at)] = at < 4 ? "cat" : at < 7 ? "dog" : "owl";
  options.labels = labels;
  const auto data = from_image_folders({{"image", "pairs.zip"}, {"mask", "pairs.zip"}}, options);
  CHECK(data.classes() == Names{"cat", "dog", "owl"} && data.name(1) == "1.gif" && data.get(1)["image"].shape[3] == 1);
  CHECK(data.get(1)["mask"].values<uint8_t>()[0] == 2);
  Condition pets;
  pets.one_of = {"dog", "owl"};
  CHECK(data.filter("label", pets).indices() == Indices{4, 5, 6, 7} && data.filter("label", {2}).size() == 1u);
  const auto parts = data.split_with({0.5, 0.5}, {0, Ints{0, 0, 0, 0, 1, 1, 1, 1}, {}, false});
  CHECK(parts[0].indices() == Indices{0, 1, 4, 5} && parts[1].with_classes({"x"}).classes() == Names{"x"});
  THROWS("no part of another", data.indices());
  options.folders = {{"image", "images"}};
  CHECK(from_images("pairs.zip", options).size() == 8u);
}

static void a_list_of_files_takes_patterns() {
  const auto data = from_image_files({"images/{dog,cat}/*"});
  CHECK(data.size() == 4u && data.classes() == Names{"cat", "dog"} && copy<int32_t>(data.column("label")["label"]) == Ints{1, 1, 0, 0});
  CHECK(from_images("images/**/*.jpg").size() == 2u && from_tar({"image*.tar"}).size() == 4u);
  THROWS("no file matches images/*.tar", from_tar({"images/*.tar"}));
}

static void a_range_is_gone_through_anew_in_each_epoch() {
  const auto put = [](int32_t number, Call call) { call.put("n", Tensor(Ints{number}, {1})); };
  const auto loader = make_data_loader(from_iterable([] { return Ints{4, 5, 6}; }, put), DataLoaderOptions(2).workers(1));
  Ints seen;
  for (int epoch = 0; epoch < 2; ++epoch) {
    for (const FieldBatch& batch : *loader) {
      for (const int32_t number : batch["n"].values<int32_t>()) seen.push_back(number);
    }
  }
  CHECK(seen == Ints{4, 5, 6, 4, 5, 6});
}

int main() {
  RUN(a_zip_joins_rows_strings_and_a_callback_and_is_padded);
  RUN(paired_folders_in_an_archive_take_labels_and_are_filtered_and_split);
  RUN(a_list_of_files_takes_patterns);
  RUN(a_range_is_gone_through_anew_in_each_epoch);
}
