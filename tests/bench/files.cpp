// Shuffled epochs of an NPY file, in memory, by range and as a stream. Usage: files FILE
#include <batchline.hpp>

#include "rounds.hpp"

int main(int, char** argv) {
  const auto open = [&](const std::string& how) {
    const bl_read_options options = {sizeof options, how == "in memory", nullptr, nullptr, how == "streamed", BL_UNSET, BL_UNSET};
    return batchline::from_npy({{"x", argv[1]}}, &options);
  };
  const batchline::FieldBatch expected = open("in memory").column("x");
  const uint8_t* pixels = expected["x"].data_ptr<uint8_t>();
  std::vector<Contender> contenders;
  for (const char* how : {"in memory", "by range", "streamed"}) {
    std::shared_ptr loader = batchline::make_data_loader(open(how), batchline::DataLoaderOptions(256).workers(2));
    contenders.push_back({std::string("batchline in C, ") + how, [=] {
                            double rows = 0;
                            for (const auto& batch : *loader) {
                              expect(batch["x"].data_ptr<uint8_t>()[400] == pixels[batch.indices()[0] * 784 + 400], "a pixel");
                              rows += batch.size();
                            }
                            return rows;
                          }});
  }
  race(contenders);
}
