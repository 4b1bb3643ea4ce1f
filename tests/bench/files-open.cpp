// Opens a pipeline some times. It prints the samples, the last one's name, the processor seconds of the last opening,
// and the most memory that it has had. Usage: files-open PIPELINE TIMES
#include <batchline.hpp>
#include <ctime>

#include "rounds.hpp"

int main(int, char** argv) {
  for (int left = std::stoi(argv[2]); left > 0; left--) {
    const double start = std::clock();
    const batchline::FieldDataset data = batchline::from_pipeline(argv[1]);
    const double took = (std::clock() - start) / CLOCKS_PER_SEC;
    if (left == 1) std::printf("%zu %s %f %f\n", *data.size(), data.name(*data.size() - 1).c_str(), took, peak_bytes());
  }
}
