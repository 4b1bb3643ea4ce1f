// A stateful dataset that the workers draw from while the training loop adds to it.
#include <batchline.hpp>
#include <iostream>
#include <mutex>

using Step = batchline::Example<std::vector<float>, float>;

// Holds a mutex, so it cannot be copied. It does not need to be.
class ReplayBuffer : public batchline::StatefulDataset<ReplayBuffer, std::vector<Step>> {
 public:
  explicit ReplayBuffer(size_t draws_per_epoch) : draws_per_epoch_(draws_per_epoch) {}

  void add(float x) {
    const std::lock_guard<std::mutex> lock(mutex_);
    steps_.emplace_back(std::vector<float>{x, 1}, 3 * x + 2);
  }

  std::optional<std::vector<Step>> get_batch(size_t size) override {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (drawn_ >= draws_per_epoch_) return std::nullopt;
    std::vector<Step> batch;
    for (; batch.size() < size && drawn_ < draws_per_epoch_; ++drawn_) {
      batch.push_back(steps_[static_cast<size_t>(batchline::this_call().random() * static_cast<double>(steps_.size()))]);
    }
    return batch;
  }

  void reset() override { drawn_ = 0; }

 private:
  std::mutex mutex_;
  std::vector<Step> steps_;
  size_t draws_per_epoch_, drawn_ = 0;
};

int main() {
  auto replay = batchline::make_shared_dataset<ReplayBuffer>(size_t{2000});
  replay->add(0);
  const auto options = batchline::DataLoaderOptions().batch_size(32).workers(2);
  auto loader = batchline::make_data_loader(replay.map(batchline::Stack<Step>()), options);

  float slope = 0, offset = 0;
  for (int epoch = 0; epoch < 5; ++epoch) {
    for (auto& batch : *loader) {
      const float *x = batch.data.data_ptr<float>(), *y = batch.target.data_ptr<float>();
      for (size_t row = 0; row < batch.target.size(0); ++row, x += 2) {
        const float error = y[row] - (slope * x[0] + offset * x[1]);
        slope += 0.05f * error * x[0];
        offset += 0.05f * error * x[1];
      }
      replay->add(static_cast<float>(loader->position() % 10) / 10);
    }
  }
  std::cout.precision(2);
  std::cout << "y = " << std::fixed << slope << " x + " << offset << '\n';
}
