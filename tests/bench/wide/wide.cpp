// Measures one case of the wide table, through the C or the C++ interface, and prints the result as JSON.
// Usage: wide C|C++ BATCH_SIZE FIELD FLAGS PIPELINE_FILE, or wide C|C++ BATCH_SIZE FIELD FLAGS CALLBACK COUNT WIDTH
#include <algorithm>
#include <batchline.hpp>
#include <cstring>
#include <ctime>
#include <numeric>
#include <sstream>

#include "../rounds.hpp"

namespace {

using namespace batchline;
using Row = std::vector<float>;
using Epoch = std::function<size_t()>;

size_t batch_size, count, width;
std::string field, flags, source, first;

bool has(const char* flag) { return flags.find(flag) != std::string::npos; }
void check(bl_status status) { expect(status == BL_OK, bl_last_error()); }

/// The median processor seconds for each unit of `work`, which says how many it has done. A first round only warms up.
double timed(const Epoch& work) {
  std::vector<double> times;
  for (int round = 0; round <= 5; round++) {
    const double start = std::clock(), end = seconds() + 0.02;
    size_t units = 0;
    do units += work();
    while (seconds() < end);
    if (round > 0) times.push_back((std::clock() - start) / CLOCKS_PER_SEC / units);
  }
  std::sort(times.begin(), times.end());
  return times[2];
}

/// Notes the shape and the digest of the first batch.
void see(const bl_field& seen) {
  if (!first.empty()) return;
  std::string bytes(static_cast<const char*>(seen.data), seen.dtype == BL_TEXT ? 0 : seen.bytes), shape;
  for (size_t at = 0; seen.dtype == BL_TEXT && at < seen.shape[0]; at++) bytes += static_cast<const char**>(seen.data)[at];
  for (size_t axis = 0; axis < seen.ndim; axis++) shape += (axis ? "," : "") + std::to_string(seen.shape[axis]);
  uint32_t digest = 0x811c9dc5;
  for (unsigned char byte : bytes) digest = (digest ^ byte) * 0x01000193;
  first = "\"shape\":[" + shape + "],\"digest\":" + std::to_string(digest);
}

size_t see_rows(const float* rows) {
  const size_t shape[] = {batch_size, width};
  see({"x", BL_FLOAT32, 2, shape, const_cast<float*>(rows), 4 * batch_size * width});
  return batch_size;
}

[[gnu::noinline]] Row row(size_t index) {
  Row x(width);
  for (int at = 0, end = width, start = index; at < end; at++) x[at] = start + at;
  return x;
}

[[gnu::noinline]] Row stacked(size_t start) {
  Row rows;
  rows.reserve(batch_size * width);
  for (size_t at = 0; at < batch_size; at++) {
    const Row x = row(start + at);
    rows.insert(rows.end(), x.begin(), x.end());
  }
  return rows;
}

size_t plain_loop() {
  size_t made = 0;
  while (made < count) made += see_rows(stacked(made).data());
  return made;
}

bl_status put(void*, uint64_t index, bl_call* call) {
  const Row x = row(index);
  const bl_array array = {"x", BL_FLOAT32, 1, &width, x.data()};
  return bl_call_put(call, &array);
}

bl_status put_batch(uint64_t start, bl_call* call) {
  for (size_t at = 0; at < batch_size; at++) put(nullptr, start + at, call), bl_call_next_sample(call);
  return BL_OK;
}

bl_dataset* open_in_c() {
  bl_dataset* data = nullptr;
  bl_indexed_callbacks indexed = BL_INDEXED_CALLBACKS_INIT;
  if (source == "get" || source == "map") {
    indexed.get = put;
    check(bl_dataset_from_indexed(&indexed, count, &data));
    const auto look = [](void*, bl_call* call) {
      bl_field x;
      return bl_call_field(call, "x", &x);
    };
    if (source == "map") check(bl_dataset_map(FieldDataset(data).handle(), look, nullptr, nullptr, &data));
  } else if (source == "batch") {
    indexed.get_batch = [](void*, const uint64_t* indices, size_t size, bl_call* call) {
      return bl_call_put_item(call, new Row(stacked(indices[0])), size, 4 * size * width);
    };
    indexed.free_item = [](void* item) { delete static_cast<Row*>(item); };
    check(bl_dataset_from_indexed(&indexed, count, &data));
  } else if (source == "stateful") {
    static size_t next;
    bl_stateful_callbacks stateful = BL_STATEFUL_CALLBACKS_INIT;
    stateful.reset = [](void*, bl_call*) { return next = 0, BL_OK; };
    stateful.get_batch = [](void*, size_t size, bl_call* call) {
      return next < count ? put_batch((next += size) - size, call) : BL_END;
    };
    check(bl_dataset_from_stateful(&stateful, &data));
  } else if (source == "chunks") {
    bl_chunked_callbacks chunked = BL_CHUNKED_CALLBACKS_INIT;
    chunked.load = [](void*, uint64_t chunk, bl_call* call) { return put_batch(chunk * batch_size, call); };
    const std::vector<uint64_t> counts(count / batch_size, batch_size);
    check(bl_dataset_from_chunks(&chunked, counts.data(), counts.size(), BL_UNSET, &data));
  } else {
    check(bl_dataset_from_pipeline(source.c_str(), &data));
  }
  return data;
}

Epoch epoch_in_c() {
  const bl_pad pad = {field.c_str(), 0, nullptr};
  bl_options options = BL_OPTIONS_INIT;
  options.batch_size = batch_size, options.workers = 1, options.seed = 1, options.shuffle = has("shuffle");
  options.pad = &pad, options.pad_count = has("pad");
  bl_loader* made = nullptr;
  check(bl_loader_new(FieldDataset(open_in_c()).handle(), &options, &made));
  return [loader = std::shared_ptr<bl_loader>(made, bl_loader_free), whole = source == "batch"] {
    size_t samples = 0;
    bl_batch* batch = nullptr;
    for (bl_status status; (status = bl_loader_advance(loader.get(), &batch)) != BL_END; samples += bl_batch_size(batch)) {
      check(status);
      bl_field seen;
      if (whole) see_rows(static_cast<Row*>(bl_batch_item(batch))->data());
      else check(bl_batch_field(batch, field.c_str(), &seen)), see(seen);
    }
    return samples;
  };
}

using Sample = Example<Row, void>;

struct Rows : datasets::Dataset<Rows, Sample> {
  Sample get(size_t index) override { return row(index); }
  std::optional<size_t> size() const override { return count; }
};

struct Batches : datasets::BatchDataset<Batches, Row> {
  Row get_batch(ArrayRef<size_t> indices) override { return stacked(indices[0]); }
  std::optional<size_t> size() const override { return count; }
};

struct Counted : datasets::StatefulDataset<Counted, std::vector<Sample>> {
  size_t next = 0;
  void reset() override { next = 0; }
  std::optional<std::vector<Sample>> get_batch(size_t size) override {
    if (next == count) return std::nullopt;
    std::vector<Sample> rows;
    while (rows.size() < size) rows.push_back(row(next++));
    return rows;
  }
};

size_t take(const FieldBatch& batch) { return see(batch[field]), batch.size(); }
size_t take(const Example<Tensor, void>& batch) { return see_rows(batch.data.data_ptr<float>()); }
size_t take(const Row& batch) { return see_rows(batch.data()); }

template <typename Data>
Epoch epoch_of(Data data) {
  auto options = DataLoaderOptions(batch_size).workers(1).seed(1).shuffle(has("shuffle"));
  if (has("pad")) options.pad({{field}});
  return [loader = std::shared_ptr(make_data_loader(std::move(data), options))] {
    size_t samples = 0;
    for (auto& batch : *loader) samples += take(batch);
    return samples;
  };
}

Epoch epoch_in_cpp() {
  if (source == "get") return epoch_of(Rows().map(Stack<Sample>()));
  if (source == "map") return epoch_of(Rows().map(Lambda<Sample>([](Sample x) { return x; })).map(Stack<Sample>()));
  if (source == "batch") return epoch_of(Batches());
  if (source == "stateful") return epoch_of(Counted().map(Stack<Sample>()));
  if (source != "chunks") return epoch_of(from_pipeline(source));
  return epoch_of(from_chunks(std::vector<uint64_t>(count / batch_size, batch_size), [](uint64_t chunk, Call call) {
    for (size_t at = 0; at < batch_size; at++) call.put("x", row(chunk * batch_size + at)), call.next_sample();
  }));
}

}  // namespace

int main(int argc, char** argv) {
  const bool in_c = argv[1] == std::string("C"), callback = argc > 6;
  batch_size = std::stoul(argv[2]), field = argv[3], flags = argv[4];
  if (callback) source = argv[5], count = std::stoul(argv[6]), width = std::stoul(argv[7]);
  else source = (std::stringstream() << std::ifstream(argv[5]).rdbuf()).str();
  {
    const Epoch epoch = in_c ? epoch_in_c() : epoch_in_cpp();
    const size_t samples = epoch();
    std::printf("{\"samples\":%zu,%s,\"seconds\":%g", samples, first.c_str(), timed(epoch));
  }
  const auto open = [&] { return size_t((in_c ? FieldDataset(open_in_c()) : from_pipeline(source)).size() > 0); };
  if (has("opens")) std::printf(",\"opening\":%g", timed(open));
  if (callback) std::printf(",\"plain\":%g", timed(plain_loop));
  std::puts("}");
}
