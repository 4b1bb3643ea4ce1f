// W10 in C. It prints the clips a second of the passes that begin within two seconds, and the mean of the first
// clip's features. Usage: speech FOLDER PREPROCESSOR_CONFIG
#include <batchline.hpp>
#include <numeric>

#include "rounds.hpp"

int main(int, char** argv) {
  using namespace batchline;
  const FieldDataset clips = from_audio(argv[1]).transform("audio", preprocess(argv[2]));
  const auto loader = make_data_loader<samplers::SequentialSampler>(clips, DataLoaderOptions(16).workers(2));
  const size_t size = 80 * 3000;
  double mean = 0, count = 0;
  for (const FieldBatch& batch : *loader) {
    const float* features = batch["audio"].data_ptr<float>();
    if (mean == 0) mean = std::accumulate(features, features + size, 0.0) / size;
  }
  const double start = seconds();
  while (seconds() - start < 2) {
    for (const FieldBatch& batch : *loader) count += batch.size();
  }
  std::printf("%f %.7f\n", count / (seconds() - start), mean);
}
