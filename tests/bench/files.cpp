// Shuffled epochs of an NPY file, in memory and by range. Usage: files FILE
#include <batchline.hpp>

#include "rounds.hpp"

int main(int, char** argv) {
  const auto open = [&](bool preload) {
    const bl_read_options options = {sizeof options, preload, nullptr, nullptr, false, BL_UNSET, BL_UNSET};
    return batchline::from_npy({{"x", argv[1]}}, &options);
  };
  const batchline::FieldBatch expected = open(true).column("x");
  const uint8_t* pixels = expected["x"].data_ptr<uint8_t>();
  std::vector<Contender> contenders;
  for (bool preload : {true, false}) {
    std::shared_ptr loader = batchline::make_data_loader(open(preload), batchline::DataLoaderOptions(256).workers(2));
    contenders.push_back({preload ? "batchline in C, in memory" : "batchline in C, by range", [=] {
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
