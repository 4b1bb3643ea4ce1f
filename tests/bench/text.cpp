// W6 in C. It prints the tokens a second of three passes after the first, and then those of one pass. Usage: text FILES TOKENIZER_JSON
#include <batchline.hpp>

#include "rounds.hpp"

int main(int, char** argv) {
  using namespace batchline;
  Steps steps;
  steps.tokenize(Tokenizer(argv[2]), {}, {}, "<|endoftext|>");
  const bl_read_options stream = streaming();
  const FieldDataset rows = from_parquet({argv[1]}, "{}", &stream).transform("text", steps).pack("text", 1024);
  const auto loader = make_data_loader(rows, DataLoaderOptions(8).workers(2));
  double start = 0, tokens = 0;
  for (int pass = 0; pass <= 3; pass++) {
    if (pass == 1) start = seconds(), tokens = 0;
    for (const FieldBatch& batch : *loader) {
      const int32_t *x = batch["x"].data_ptr<int32_t>(), *y = batch["y"].data_ptr<int32_t>();
      expect(y[0] == x[1] || x[0] == 50256, "a target");
      tokens += 1024.0 * batch.size();
    }
  }
  std::printf("%f %f\n", tokens / (seconds() - start), tokens / 3);
}
