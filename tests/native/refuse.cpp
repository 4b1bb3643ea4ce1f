// As tests/support/refuse.mjs.
#include <chrono>

#include "../bench/rounds.hpp"
#include "fixtures.hpp"

int main(int, char** arguments) {
  const std::string path = arguments[1], kind = path.substr(path.rfind('.') + 1);
  const double start = seconds();
  std::string words = "accepted";
  try {
    if (kind == "idx") from_idx({{"x", path}});
    if (kind == "npy") from_npy({{"x", path}});
    if (kind == "npz") from_npz(path);
    if (kind == "nifti") read_nifti(path);
    if (kind == "tar") from_tar({path});
    if (kind == "csv") from_csv(path);
    if (kind == "parquet") from_parquet({path});
    if (kind == "jsonl") from_jsonl({path});
    if (kind == "txt") from_text({path});
    if (kind == "tokens") from_tokens({path}, 8, BL_UINT32);
    if (kind == "image") from_image_files({path}).column("image");
    if (kind == "workers") make_data_loader(Numbers(1), DataLoaderOptions().workers(1000000));
  } catch (const Error& error) {
    words = error.what();
  }
  std::printf("%s\n%f\n%f\n", words.c_str(), 1e3 * (seconds() - start), peak_bytes());
}
