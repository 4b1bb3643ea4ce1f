// W3: an epoch of augmented photographs, timed after a warm-up. Says when its first batch has come, and then prints images a
// second and the consumer's share of the processor time. Usage: images FOLDER WORKERS [scaled [whole]]
#include <batchline.hpp>
#include <cmath>
#include <ctime>

#include "rounds.hpp"

static double processor_seconds(clockid_t whose) {
  timespec now{};
  clock_gettime(whose, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

int main(int count, char** arguments) {
  using namespace batchline;
  const bool is_scaled = count > 3, is_whole = count > 4;
  Steps geometry;
  is_whole ? geometry.resize({224, 224}, {}, is_scaled) : geometry.random_resized_crop(224, {}, {}, {}, is_scaled);
  const auto data = from_images(arguments[1]).transform("image", geometry.random_flip());
  Steps standard;
  standard.normalize(1.0 / 255, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}).channels_first();
  const auto options = DataLoaderOptions(64).seed(1);
  auto loader = make_data_loader(data.transform("image", standard), DataLoaderOptions(options).workers(atoi(arguments[2])));
  std::vector<float> greens(224 * 224);
  std::copy_n((*loader->next())["image"].data_ptr<float>() + greens.size(), greens.size(), greens.begin());
  std::puts("first batch"), std::fflush(stdout);

  for (size_t warm = 0; warm < std::min<size_t>(23, *data.size() / 64); ++warm) loader->next();
  const double start = seconds(), own = processor_seconds(CLOCK_THREAD_CPUTIME_ID), all = processor_seconds(CLOCK_PROCESS_CPUTIME_ID);
  size_t images = 0;
  while (images < data.size()) {
    if (const auto batch = loader->next()) images += batch->size();
  }
  std::printf("%f %f\n", images / (seconds() - start),
              (processor_seconds(CLOCK_THREAD_CPUTIME_ID) - own) / (processor_seconds(CLOCK_PROCESS_CPUTIME_ID) - all));

  loader.reset();
  const FieldBatch plain = *make_data_loader(data, options)->next();
  for (size_t pixel = 0; pixel < greens.size(); ++pixel) {
    expect(std::abs(greens[pixel] - (plain["image"].data_ptr<uint8_t>()[3 * pixel + 1] / 255.0 - 0.456) / 0.224) < 1e-5, "a pixel");
  }
}
