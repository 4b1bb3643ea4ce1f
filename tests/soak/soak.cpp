// As rounds.mjs: one half of the soak for each line of input. With no input, it is a cold start. Usage: soak PHOTO
#include <batchline.hpp>
#include <fstream>
#include <iostream>

#include "../bench/rounds.hpp"

/// Opens each of the other readers and streams, goes through some epochs, and leaves one early.
static void read_everything() {
  std::ifstream names("tests/soak/pipelines.txt");
  expect(names.good(), "the list of pipelines");
  for (std::string name, pipeline; names >> name;) {
    std::getline(std::ifstream("tests/pipelines/" + name + ".json"), pipeline, '\0');
    const auto loader = make_data_loader(batchline::from_pipeline(pipeline), batchline::DataLoaderOptions(4).workers(2));
    for (int epoch = 0; epoch < 3; ++epoch) {
      size_t samples = 0;
      for (auto& batch : *loader) samples += batch.size();
      expect(samples > 0, "an epoch");
    }
    expect((*loader->begin()).size() > 0, "a batch");
  }
}

int main(int, char** arguments) {
  using namespace batchline;
  std::vector<uint64_t> values(4000);
  std::iota(values.begin(), values.end(), 0);
  const auto numbers = from_arrays({{"i", Tensor(values)}});
  const auto photos = from_image_files(std::vector<File>(64, arguments[1])).transform("image", Steps().random_resized_crop(64));
  const auto open = [&](bool cheap) { return make_data_loader(cheap ? numbers : photos, DataLoaderOptions(4).workers(2)); };
  expect(open(false)->next()->size() == 4, "the first batch");
  for (std::string line; std::getline(std::cin, line); std::cout << "done" << std::endl) {
    const auto loader = open(true), reader = open(false);
    for (int epoch = 0; epoch < 500; ++epoch) {
      uint64_t sum = 0;
      for (auto& batch : *loader) sum = std::accumulate(batch["i"].data_ptr<uint64_t>(), batch["i"].data_ptr<uint64_t>() + 4, sum);
      expect(sum == 4000 * 3999 / 2, "an epoch");
    }
    for (int exit = 0; exit < 500; ++exit) expect((*(exit % 2 ? loader : reader)->begin()).size() == 4, "a batch");
    for (int count = 0; count < 100; ++count) expect(open(count % 2)->next()->size() == 4, "a batch");
    for (int round = 0; round < 20; ++round) read_everything();
  }
}
