// Steps, methods and whole datasets as JSON, the generated methods of Steps, and roles.
#include <array>
#include <cmath>

#include "fixtures.hpp"

using Floats = std::vector<float>;

template <typename T>
static std::vector<T> all(const FieldDataset& data, const std::string& name) {
  const FieldBatch batch = data.column(name);
  const auto values = batch[name].values<T>();
  return {values.begin(), values.end()};
}

/// One sample from a callback, whose two fields are each the picture [0, 100].
static FieldDataset two_pictures(const char* other_name) {
  return from_samples(1, [other_name](uint64_t, Call call) {
    for (const char* name : {"a", other_name}) call.put(name, Tensor(std::vector<uint8_t>{0, 100}, {1, 2}));
  });
}

static void a_pipeline_opens_a_folder_and_has_a_schema() {
  const auto data = from_pipeline(R"({"version": 1, "source": {"fromImages": {"files": "images"}},
    "then": [{"transform": {"fields": "image", "steps": [{"resize": 5}, {"channelsFirst": {}}]}}]})");
  const auto fields = data.schema();
  CHECK(fields.size() == 2 && std::string(fields[0].name) == "image" && std::string(fields[0].role) == "image");
  CHECK(fields[0].dtype == BL_UINT8 && fields[0].ndim == 3 && fields[0].shape[0] == 3 && fields[0].shape[1] == SIZE_MAX);
  CHECK(fields[1].dtype == BL_INT32 && fields[1].ndim == 0 && data.size() == 4u);
  CHECK(two_pictures("b").schema().empty());
}

static void a_bad_pipeline_says_where_and_keeps_a_url_s_secrets() {
  THROWS("at line 2 column 3", from_pipeline("{\n  version: 1}"));
  THROWS("source.fromTar has no option \"shuffle\"", from_pipeline(R"({"version": 1, "source": {"fromTar": {"files": "x", "shuffle": true}}})"));
  THROWS("https://example.invalid/x.tar: this library reads no URL",
         from_pipeline(R"({"version": 1, "source": {"fromTar": {"files": "https://me:secret@example.invalid/x.tar?key=1"}}})"));
  bl_dataset* dataset = nullptr;
  CHECK(bl_dataset_from_pipeline(nullptr, &dataset) == BL_ERROR_INVALID_OPTION && !dataset);
}

static void any_step_and_method_serves_data_from_callbacks() {
  Steps steps;
  CHECK(bl_steps_add(steps.handle(), "resize", "[1, 4]") == BL_OK && bl_steps_add(steps.handle(), "randomFlip", R"({"p": 1})") == BL_OK);
  CHECK(bl_steps_add(steps.handle(), "channelsFirst", nullptr) == BL_OK);
  THROWS("it is spelt randomFlip", steps.add("random_flip"));
  THROWS("options_json is not valid JSON", steps.add("resize", "[1,"));
  THROWS("say which with with_roles", all<uint8_t>(two_pictures("b").transform({"a", "b"}, steps), "a"));
  const auto data = FieldDataset::make(bl_dataset_apply, two_pictures("b").handle(), "withRoles", R"({"a": "image", "b": "mask"})");
  CHECK(all<uint8_t>(data.transform({"a", "b"}, steps), "a") == std::vector<uint8_t>{100, 75, 25, 0});
  CHECK(all<uint8_t>(data.transform({"a", "b"}, steps), "b") == std::vector<uint8_t>{100, 100, 0, 0});
  THROWS("a dataset has no method \"map\"", FieldDataset::make(bl_dataset_apply, data.handle(), "map", nullptr));
}

static void a_name_with_quotes_stays_a_name() {
  const char* name = "b\": \"image\",\n\\";
  const auto data = two_pictures(name).with_roles({{"a", "image"}, {name, "mask"}}).transform({"a", name}, Steps().resize({1, 4}));
  CHECK(all<uint8_t>(data, name) == std::vector<uint8_t>{0, 0, 100, 100});
}

static void a_step_takes_numbers_in_every_usual_form() {
  const auto data = two_pictures("b");
  const auto a = [&](const Steps& steps) { return all<float>(data.transform("a", steps), "a"); };
  const size_t one = 1, four = 4;
  const Floats resized{0, 25, 75, 100};
  CHECK(a(Steps().resize({one, four}).cast(BL_FLOAT32)) == resized && a(Steps().resize(ImageSize(1, 4)).cast("float32")) == resized);
  CHECK(a(Steps().resize(std::array<int, 2>{1, 4}, BL_INTERPOLATE_NEAREST).normalize()) == Floats{0, 0, 100, 100});
  CHECK(a(Steps().random_flip({}, 1).rescale({}, {-1, 1})) == Floats{1, -1});
  CHECK(a(Steps().normalize(1. / 3, {0.1, 0.2}, std::vector<float>{1, 2})) ==
        Floats{-0.3f * (1.f / 3), static_cast<float>((100 - 0.6f) * static_cast<float>(1. / 6))});
  CHECK(a(Steps().grayscale(3).cast(BL_FLOAT32).gaussian_noise(1, 0, false)) == Floats{1, 1, 1, 101, 101, 101});
  THROWS("0 values of mean", Steps().normalize(1, std::vector<double>{}));
  CHECK(from_arrays({{"x", Tensor(Floats{1}, {1, 1})}}).transform("x", Steps().reshape({})).schema()[0].ndim == 0);
  THROWS("got 99", Steps().cast(99));
  THROWS("must be finite", Steps().normalize(INFINITY));
}

static void a_model_s_steps_a_cache_and_a_batch_step_follow_each_other() {
  const std::string config = R"({"image_processor_type": "ViTImageProcessor", "size": 2, "image_mean": 0, "image_std": 1})";
  bl_file file{};
  file.data = config.data(), file.size = config.size();
  const std::vector<uint8_t> black_and_white{0, 0, 0, 255, 255, 255};
  const auto data = from_arrays({{"image", Tensor(black_and_white, {2, 1, 1, 3})}, {"label", Tensor(Ints{0, 1}, {2})}});
  const auto mixed = data.transform("image", preprocess(file)).cache().transform_batch({"image", "label"}, Steps().mix_up(2));
  const FieldBatch batch = *make_data_loader(mixed, DataLoaderOptions(2).seed(1))->next();
  const float *levels = batch["image"].data_ptr<float>(), *shares = batch["label"].data_ptr<float>();
  CHECK(batch["image"].shape[1] == 3 && batch["image"].shape[3] == 2 && shares[1] > 0 && shares[1] < 1);
  CHECK(std::abs(levels[0] - shares[1]) < 1e-6 && std::abs(levels[12] - shares[3]) < 1e-6);
}

int main() {
  RUN(a_model_s_steps_a_cache_and_a_batch_step_follow_each_other);
  RUN(a_pipeline_opens_a_folder_and_has_a_schema);
  RUN(a_bad_pipeline_says_where_and_keeps_a_url_s_secrets);
  RUN(any_step_and_method_serves_data_from_callbacks);
  RUN(a_name_with_quotes_stays_a_name);
  RUN(a_step_takes_numbers_in_every_usual_form);
}
