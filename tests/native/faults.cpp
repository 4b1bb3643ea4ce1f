// Each fault ends in a clear error, and a resume from the last checkpoint loses and repeats nothing.
#include <fstream>

#include "fixtures.hpp"

/// Sample i starts with the token i.
static FieldDataset tokens() {
  const Ints all = range(101);
  std::ofstream("tokens").write(reinterpret_cast<const char*>(all.data()), 4 * 101);
  const bl_read_options by_range = {sizeof by_range, 0, nullptr, nullptr, false, BL_UNSET, BL_UNSET};
  return from_tokens({"tokens"}, 1, BL_INT32, &by_range);
}

static const auto kOptions = DataLoaderOptions(1).workers(2).seed(1);

template <typename Fault>
void resumes_after(const char* words, Fault fault) {
  auto loader = make_data_loader(tokens(), kOptions);
  auto checkpoint = loader->save();
  Ints seen;
  CHECK(throws(words, [&] {
    for (auto& batch : *loader) {
      seen.push_back(*batch["x"].template data_ptr<int32_t>()), checkpoint = loader->save();
      if (seen.size() == 2) fault();
    }
  }));
  loader = make_data_loader(tokens(), kOptions);
  loader->restore(checkpoint);
  for (auto& batch : *loader) seen.push_back(*batch["x"].template data_ptr<int32_t>());
  CHECK(sorted(seen) == range(100));
}

static void a_file_that_is_deleted_or_cut_short_in_mid_epoch() {
  resumes_after("(tokens): No such file", [] { std::filesystem::remove("tokens"); });
  resumes_after("(tokens): the file has changed", [] { std::filesystem::resize_file("tokens", 9); });
}

static void two_threads_that_call_next_at_once_get_each_batch_once() {
  const auto loader = make_data_loader(tokens(), kOptions);
  const auto take_half = [&] {
    Ints half;
    for (bl_batch* batch; half.size() < 50; bl_batch_free(batch)) {
      OK(bl_loader_next(loader->handle(), &batch));
      half.push_back(static_cast<int>(*bl_batch_indices(batch)));
    }
    return half;
  };
  auto other = std::async(std::launch::async, take_half);
  Ints seen = take_half();
  for (int index : other.get()) seen.push_back(index);
  CHECK(sorted(seen) == range(100));
}

static void batches_outlive_a_loader_that_is_freed_while_it_loads() {
  auto loader = make_data_loader(tokens(), DataLoaderOptions(kOptions).shuffle(false));
  std::vector<FieldBatch> held;
  while (held.size() < 9) held.push_back(*loader->next());
  loader.reset();
  for (size_t at = 0; at < held.size(); ++at) CHECK(*held[at]["x"].data_ptr<int32_t>() == static_cast<int>(at));
}

int main() {
  RUN(a_file_that_is_deleted_or_cut_short_in_mid_epoch);
  RUN(two_threads_that_call_next_at_once_get_each_batch_once);
  RUN(batches_outlive_a_loader_that_is_freed_while_it_loads);
}
