// Streams and mixes.
#include "fixtures.hpp"

using Ints = std::vector<int32_t>;

static Ints column(DataLoader<FieldBatch>& loader, const char* name) {
  Ints all;
  for (const FieldBatch& batch : loader) {
    for (const int32_t value : batch[name].values<int32_t>()) all.push_back(value);
  }
  return all;
}

static Ints in_order(Ints values) {
  std::sort(values.begin(), values.end());
  return values;
}

/// Chunk u has the u + 1 numbers from 10 u on.
static FieldDataset numbers() {
  return stream_chunks(3, [](uint64_t chunk, Call call) {
    for (uint64_t at = 0; at <= chunk; at++) {
      call.put("n", Tensor(Ints{static_cast<int32_t>(10 * chunk + at)}, {1}));
      call.next_sample();
    }
  });
}

static void a_stream_is_shuffled_by_default_filtered_and_resumed_on_fewer_ranks() {
  Condition small;
  small.max = 21;
  const auto data = numbers().filter("n", small);
  const auto rank = [&](uint64_t own, uint64_t ranks) {
    return make_data_loader(data, DataLoaderOptions().workers(2).seed(1).rank(own).world_size(ranks).uneven_ranks(true));
  };
  const auto first = rank(0, 2), second = rank(1, 2), alone = rank(0, 1);
  const int32_t seen = (*first->next())["n"].values<int32_t>()[0];
  alone->restore_all({second->save(), first->save()});
  Ints all = column(*alone, "n");
  all.push_back(seen);
  CHECK(in_order(all) == Ints{0, 10, 11, 20, 21} && !data.size() && first->options().shuffle && first->options().uneven_ranks);
  THROWS("give epoch_size", make_data_loader(data, DataLoaderOptions().seed(1).world_size(2)));
}

static void a_mix_gives_each_dataset_its_share() {
  const auto data = mix({numbers(), from_rows("n", {Tensor(Ints{-1}, {1})})}, {3, 1});
  const Ints sources = column(*make_data_loader(data, DataLoaderOptions(4).epoch_size(40)), "source");
  CHECK(sources.size() == 40 && std::count(sources.begin(), sources.end(), 1) == 10);
  THROWS("a weight for each", mix({numbers()}, {1, 2}));
}

static void files_are_streamed_and_a_size_is_asked_for_only_when_it_is_needed() {
  const bl_read_options options = streaming(4);
  CHECK(column(*make_data_loader(from_npy({{"x", "x.npy"}, {"x", "x.np*y"}}, &options), DataLoaderOptions(3).shuffle(false)), "x") ==
        Ints{1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6});
  THROWS("stream applies only to", from_npz("x.npz", {}, &options));

  int asked[2] = {0, 0};
  std::vector<File> files;
  for (int& count : asked) {
    bl_file file{};
    file.size = BL_UNKNOWN_SIZE, file.user_data = &count;
    file.read = [](void* own, uint64_t, void* buffer, size_t bytes, bl_call* call) {
      if (!buffer) return ++*static_cast<int*>(own), bl_call_put_size(call, 9);
      std::fill_n(static_cast<char*>(buffer), bytes, 7);
      return BL_OK;
    };
    files.push_back(file);
  }
  const auto tokens = from_tokens(files, 4, BL_UINT8, &options);
  CHECK(asked[0] == 1 && asked[1] == 0);
  CHECK(column(*make_data_loader(tokens), "y") == Ints(16, 7) && asked[0] == 1 && asked[1] == 1);
}

int main() {
  RUN(a_stream_is_shuffled_by_default_filtered_and_resumed_on_fewer_ranks);
  RUN(a_mix_gives_each_dataset_its_share);
  RUN(files_are_streamed_and_a_size_is_asked_for_only_when_it_is_needed);
}
