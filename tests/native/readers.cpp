// The readers through the C and C++ interfaces. The test that runs this has written the files that it names.
#include <sys/resource.h>

#include <atomic>
#include <cmath>
#include <fstream>

#include "fixtures.hpp"

using Strings = std::vector<std::string>;

template <typename T>
static std::vector<T> all(const FieldDataset& data, const std::string& name) {
  const FieldBatch batch = data.column(name);
  const auto values = batch[name].values<T>();
  return {values.begin(), values.end()};
}

static bl_file in_memory(const std::string& content) {
  bl_file file{};
  file.data = content.data(), file.size = content.size();
  return file;
}

static const bl_read_options kByRange = {sizeof(bl_read_options), 0, nullptr, nullptr, false, BL_UNSET, BL_UNSET};

static void arrays_read_alike_held_and_by_range() {
  for (const bl_read_options* options : {static_cast<const bl_read_options*>(nullptr), &kByRange}) {
    CHECK(all<int32_t>(from_npy({{"x", "x.npy"}}, options), "x") == std::vector<int32_t>{1, 2, 3, 4, 5, 6});
    const auto data = from_npz("x.npz", {"x"}, options).transform("x", Steps().reshape({-1, 1}).one_hot(7));
    CHECK(data.column("x")["x"].ndim == 4 && all<float>(data, "x")[7 + 2] == 1);
  }
  THROWS("x.npy: this is one NPY array", from_npz("x.npy"));
}

static void a_table_has_classes_categories_and_moments() {
  CsvOptions options;
  options.label = "KIND", options.categorical = {"town"}, options.missing = BL_MISSING_NAN;
  const std::string text = "Title\n\nmass;town;kind\n1,5;b;dog\n;a;cat\n4,5;b;cat\n";
  const auto data = from_csv(in_memory(text), options);
  CHECK(data.classes() == Strings{"cat", "dog"} && data.categories("town") == Strings{"a", "b"});
  CHECK(data.features() == Strings{"mass", "town=a", "town=b"} && all<int32_t>(data, "y") == std::vector<int32_t>{1, 0, 0});
  const auto x = all<float>(data.transform("x", Steps().normalize(data.moments("x"), 0)), "x");
  CHECK(x[0] == -1 && x[3] == 0 && x[6] == 1);
  options.like = data;
  CHECK(all<int32_t>(from_csv(in_memory("mass,town,kind\n1,a,dog\n"), options), "y")[0] == 1);
  CHECK(from_csv(in_memory(text)).column("town")["town"].values<const char*>()[1] == std::string("a"));
  options.missing = 9;
  THROWS("missing: expected 0 to 3, got 9", from_csv(in_memory(text), options));
}

static void tables_line_up_by_name() {
  CsvOptions options;
  options.label = "y";
  const auto train = from_csv(in_memory("a,b,y\n1,2,3\n"), options);
  CHECK(all<float>(concat({train, from_csv(in_memory("y,b,a\n6,5,4\n"), options)}), "x") == std::vector<float>{1, 2, 4, 5});
  CsvOptions test;
  test.like = train;
  CHECK(all<float>(from_csv(in_memory("id,B,a\n9,5,4\n"), test), "x") == std::vector<float>{4, 5});
}

static void the_marks_of_missing_values_can_be_listed() {
  CsvOptions options;
  options.label = "y", options.missing = BL_MISSING_DROP;
  const std::string text = "a,y\n-999,1\n?,2\n3,3\n";
  CHECK(from_csv(in_memory(text), options).size() == 2);
  options.missing_values = Strings{"-999", "?"};
  CHECK(from_csv(in_memory(text), options).size() == 1);
  options.missing_values = Strings{};
  THROWS("\"?\" is not a number", from_csv(in_memory(text), options));
}

static void a_checkpoint_knows_the_order_of_its_files() {
  std::filesystem::create_directory("moved");
  for (const char* name : {"first", "second", "moved/first", "moved/second"}) std::ofstream(name) << "nine byte";
  const auto over = [](const char* a, const char* b) { return make_data_loader(from_tokens({a, b}, 2, BL_UINT8), in_order(1)); };
  const auto loader = over("first", "second");
  loader->next();
  const auto moved = over("moved/first", "moved/second");
  moved->restore(loader->save());
  CHECK(moved->position() == 1);
  THROWS("order", over("second", "first")->restore(loader->save()));
}

struct Remote {
  std::atomic<int> frees{0};
  std::atomic<bool> broken{false};

  // Byte i is i.
  bl_file file() {
    bl_file remote{};
    remote.path = "remote", remote.size = 201, remote.user_data = this;
    remote.free = [](void* self) { ++static_cast<Remote*>(self)->frees; };
    remote.read = [](void* self, uint64_t offset, void* buffer, size_t bytes, bl_call* call) {
      for (size_t at = 0; at < bytes; ++at) static_cast<uint8_t*>(buffer)[at] = static_cast<uint8_t>(offset + at);
      return static_cast<Remote*>(self)->broken ? bl_call_fail(call, "the link is down", nullptr, nullptr) : BL_OK;
    };
    return remote;
  }
};

static void a_read_callback_serves_ranges_and_is_freed_once() {
  Remote remote;
  {
    const auto data = from_tokens({remote.file()}, 100, BL_UINT8, &kByRange);
    CHECK(all<int32_t>(data, "y").back() == 200);
    remote.broken = true;
    THROWS("sample 0 (remote): the link is down", make_data_loader(data, DataLoaderOptions(1).shuffle(false).max_skipped(9))->next());
    CHECK(remote.frees == 0);
  }
  CHECK(remote.frees == 1);
  THROWS("path is NULL", from_tokens({bl_file{}, remote.file()}, 100, BL_UINT8));
  CHECK(remote.frees == 2);
}

static void progress_is_reported_and_can_stop_the_opening() {
  uint64_t last = 0;
  bl_read_options options = BL_READ_OPTIONS_INIT;
  options.user_data = &last;
  options.on_progress = [](void* place, const char*, uint64_t loaded, uint64_t total) {
    *static_cast<uint64_t*>(place) = loaded;
    return total < 100000 || loaded < 100000;
  };
  from_tokens({in_memory(std::string(50000, 'a'))}, 8, BL_UINT8, &options);
  CHECK(last == 50000);
  THROWS("on_progress stopped", from_tokens({in_memory(std::string(5000000, 'a'))}, 8, BL_UINT8, &options));
  CHECK(last < 1000000);
}

static void a_file_that_changes_is_an_error() {
  std::ofstream("changing") << "some tokens";
  const auto data = from_tokens({"changing"}, 2, BL_UINT8, &kByRange);
  std::ofstream("changing") << "fewer";
  THROWS("sample 0 (changing): the file has changed", data.column("x"));
}

static void a_token_file_of_over_4_gib_is_right_at_its_far_end() {
  const auto data = from_tokens({"large"}, 1024);
  const auto y = all<int32_t>(data.subset({*data.size() - 1}), "y");
  CHECK(data.size() == 1100000 && y.front() == 2 && y.back() == 1025);
  const auto loader = make_data_loader(data, DataLoaderOptions(16).workers(2));
  for (int batches = 0; batches < 50; ++batches) CHECK(loader->next()->size() == 16);
  rusage usage{};
  CHECK(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss < 250000);
}

static void images_come_from_a_folder_a_list_and_an_archive() {
  std::filesystem::rename("images/dog", "images/cafe\xcc\x81");
  std::filesystem::create_directory_symlink("..", "images/cat/loop");
  std::ofstream("images/cat/._baseline.jpg") << "litter";
  const auto folder = from_images("images");
  CHECK(folder.classes() == Strings{"caf\xc3\xa9", "cat"} && folder.name(2) == "cat/baseline.jpg" && folder.name(4).empty());
  CHECK(all<int32_t>(folder, "label") == std::vector<int32_t>{0, 0, 1, 1});
  Steps small;
  small.resize(20).random_resized_crop({9, 7}).color_jitter(0.1).random_crop(6, 1).random_flip().center_crop(5).channels_first();
  const auto pixels = [&](const FieldDataset& data) { return all<uint8_t>(data.transform("image", small), "image"); };
  const auto expected = pixels(folder.subset({2}));
  CHECK(expected.size() == 75 && pixels(from_image_files({"images/cat/baseline.jpg"}, {"dog", "cat"})) == expected);
  CHECK(pixels(from_tar({"images.tar"}, &kByRange).subset({0})) == expected);
  THROWS("sample 0 (x.npy.jpg): No such file", pixels(from_image_files({"x.npy.jpg"})));
  THROWS("nowhere: No such file", from_images("nowhere"));

  std::filesystem::create_directory("images/ant");
  CHECK(all<int32_t>(from_images("images"), "label") == std::vector<int32_t>{1, 1, 2, 2});
  std::filesystem::create_directory("splits");
  for (const char* split : {"splits/train", "splits/val"}) std::filesystem::create_directory_symlink("../images/cat", split);
  THROWS("open each of \"train/\", \"val/\"", from_images("splits"));
}

int main() {
  RUN(a_token_file_of_over_4_gib_is_right_at_its_far_end);
  RUN(arrays_read_alike_held_and_by_range);
  RUN(a_table_has_classes_categories_and_moments);
  RUN(tables_line_up_by_name);
  RUN(the_marks_of_missing_values_can_be_listed);
  RUN(a_checkpoint_knows_the_order_of_its_files);
  RUN(a_read_callback_serves_ranges_and_is_freed_once);
  RUN(progress_is_reported_and_can_stop_the_opening);
  RUN(images_come_from_a_folder_a_list_and_an_archive);
  RUN(a_file_that_changes_is_an_error);
}
