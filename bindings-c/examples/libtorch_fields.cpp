// Hands the batches of a built-in reader to a libtorch model, with no copy. Usage: libtorch_fields FOLDER [.gz]
#include <torch/torch.h>

#include <batchline/torch.hpp>
#include <iostream>

static batchline::FieldDataset open_idx(const std::string& prefix, const std::string& suffix) {
  return batchline::from_idx({{"x", prefix + "-images-idx3-ubyte" + suffix}, {"y", prefix + "-labels-idx1-ubyte" + suffix}})
      .transform("x", batchline::Steps().normalize(1.0 / 255, 0.1307, 0.3081))
      .transform("y", batchline::Steps().cast(BL_INT64));
}

int main(int argc, char** argv) {
  if (argc < 2) return std::cerr << "usage: libtorch_fields FOLDER [.gz]\n", 2;
  const std::string folder = argv[1], suffix = argc > 2 ? argv[2] : "";
  namespace nn = torch::nn;
  nn::Sequential model(nn::Flatten(), nn::Linear(784, 128), nn::ReLU(), nn::Linear(128, 10));
  torch::optim::Adam optimizer(model->parameters());

  auto train = batchline::make_data_loader(open_idx(folder + "/train", suffix), batchline::DataLoaderOptions(64).workers(1));
  for (auto& batch : *train) {
    optimizer.zero_grad();
    nn::functional::cross_entropy(model->forward(to_torch(batch, "x")), to_torch(batch, "y")).backward();
    optimizer.step();
  }

  int64_t right = 0, seen = 0;
  auto test = batchline::make_data_loader(open_idx(folder + "/t10k", suffix), 1000);
  for (auto& batch : *test) {
    right += model->forward(to_torch(batch, "x")).argmax(1).eq(to_torch(batch, "y")).sum().item<int64_t>();
    seen += static_cast<int64_t>(batch.size());
  }
  std::cout << "Test accuracy: " << 100.0 * static_cast<double>(right) / static_cast<double>(seen) << "%\n";
}
