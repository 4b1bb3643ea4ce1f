// W3: one timed epoch of augmented photographs for each number of workers. Usage: images FOLDER WORKERS...
#include <batchline.hpp>
#include <cmath>

#include "rounds.hpp"

int main(int count, char** arguments) {
  using namespace batchline;
  const auto data = from_images(arguments[1]).transform("image", Steps().random_resized_crop(224).random_flip());
  Steps standard;
  standard.normalize(1.0 / 255, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}).channels_first();
  const auto options = DataLoaderOptions(64).seed(1);
  const FieldBatch plain = *make_data_loader(data, options)->next();
  for (int at = 2; at < count; ++at) {
    auto loader = make_data_loader(data.transform("image", standard), DataLoaderOptions(options).workers(atoi(arguments[at])));
    const FieldBatch first = *loader->next();
    for (size_t pixel = 0; pixel < 224 * 224; ++pixel) {
      const double green = plain["image"].data_ptr<uint8_t>()[3 * pixel + 1];
      expect(std::abs(first["image"].data_ptr<float>()[224 * 224 + pixel] - (green / 255 - 0.456) / 0.224) < 1e-5, "a pixel");
    }
    for (int warm = 0; warm < 7; ++warm) loader->next();
    const double start = seconds();
    size_t images = 0;
    while (images < *data.size()) {
      if (const auto batch = loader->next()) images += batch->size();
    }
    std::printf("batchline, %s workers\t%f\n", arguments[at], images / (seconds() - start));
  }
}
