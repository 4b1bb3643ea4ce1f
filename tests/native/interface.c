// The C interface, as a C program meets it.
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <sched.h>

#include "check.h"

// The part of dlpack.h, version 1, that a consumer reads.
struct DLManagedTensorVersioned {
  uint32_t major, minor;
  void *context;
  void (*deleter)(struct DLManagedTensorVersioned *);
  uint64_t flags;
  void *data;
  int32_t device_type, device_id, ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
};

static int freed, clones;
static void count_free(void *value) { (void)value, __atomic_add_fetch(&freed, 1, __ATOMIC_SEQ_CST); }

static bl_status put_number(bl_call *call, int64_t number) {
  bl_array array = {"i", BL_INT64, 0, NULL, &number};
  return bl_call_put(call, &array);
}

static bl_status get_index(void *user_data, uint64_t index, bl_call *call) {
  return (void)user_data, put_number(call, (int64_t)index);
}

static bl_dataset *indexed(uint64_t length, bl_status (*get)(void *, uint64_t, bl_call *), void *user_data) {
  bl_indexed_callbacks callbacks = BL_INDEXED_CALLBACKS_INIT;
  callbacks.get = get, callbacks.user_data = user_data;
  bl_dataset *dataset;
  OK(bl_dataset_from_indexed(&callbacks, length, &dataset));
  return dataset;
}

// Frees the dataset's handle, as a caller may at any time.
static bl_loader *load(bl_dataset *dataset, const bl_options *options) {
  bl_loader *loader;
  OK(bl_loader_new(dataset, options, &loader));
  bl_dataset_free(dataset);
  return loader;
}

// The field i of each batch up to the epoch's end or an error, as in "0 1|2|".
static const char *rest(bl_loader *loader) {
  static char text[256];
  int length = text[0] = 0;
  for (bl_batch *batch; bl_loader_next(loader, &batch) == BL_OK; bl_batch_free(batch)) {
    bl_field field;
    OK(bl_batch_field(batch, "i", &field));
    for (size_t at = 0, count = field.bytes / 8; at < count; at++) {
      length += sprintf(text + length, "%d%c", (int)((int64_t *)field.data)[at], at + 1 < count ? ' ' : '|');
    }
  }
  return text;
}

#define GIVES(loader, text) CHECK(!strcmp(rest(loader), text))

static void epochs_follow_each_other_and_can_be_left_or_rewound(void) {
  bl_options options = BL_OPTIONS_INIT;
  options.batch_size = 2, options.workers = 3;
  bl_loader *loader = load(indexed(5, get_index, NULL), &options);
  GIVES(loader, "0 1|2 3|4|");
  bl_batch *batch;
  OK(bl_loader_next(loader, &batch));
  CHECK(bl_batch_epoch(batch) == 1 && bl_loader_position(loader) == 1 && bl_loader_length(loader) == 3);
  OK(bl_loader_begin(loader));
  CHECK(bl_loader_epoch(loader) == 2);
  OK(bl_loader_set_epoch(loader, 0));
  GIVES(loader, "0 1|2 3|4|");
  OK(bl_loader_options(loader, &options));
  CHECK(options.max_jobs == 6 && options.seed >= 0 && options.timeout_ms == BL_UNSET);
  bl_stats *stats;
  OK(bl_loader_stats(loader, &stats));
  CHECK(stats->samples == 12 && stats->slot_count == 6 && stats->worker_count == 3 && strstr(stats->verdict, "bottleneck"));
  bl_stats_free(stats), bl_loader_free(loader);
  CHECK(bl_batch_indices(batch)[1] == 1);
  bl_batch_free(batch);
}

static void null_arguments_give_a_status_and_a_message(void) {
  bl_options options = BL_OPTIONS_INIT;
  bl_dataset *dataset = indexed(1, get_index, NULL), *other;
  bl_loader *loader;
  bl_batch *batch;
  bl_field field;
  bl_bytes bytes;
  bl_stats *stats;
  struct DLManagedTensorVersioned *tensor;
  const bl_file nameless = {.field = "x", .path = NULL};
  const bl_array dataless = {"x", BL_UINT8, 0, NULL, NULL};
#define IS_NULL(call, name) FAILS(call, INVALID_OPTION, name " is NULL")
  IS_NULL(bl_loader_new(NULL, &options, &loader), "dataset");
  IS_NULL(bl_loader_new(dataset, NULL, &loader), "options");
  IS_NULL(bl_loader_new(dataset, &options, NULL), "the output");
  IS_NULL(bl_thread_buffer_new(NULL, 1, BL_UNSET, &loader), "dataset");
  IS_NULL(bl_loader_next(NULL, &batch), "loader");
  IS_NULL(bl_loader_begin(NULL), "loader");
  IS_NULL(bl_loader_set_epoch(NULL, 0), "loader");
  IS_NULL(bl_loader_options(NULL, &options), "loader");
  IS_NULL(bl_loader_save(NULL, &bytes), "loader");
  IS_NULL(bl_loader_restore(NULL, "", 0), "loader");
  IS_NULL(bl_loader_stats(NULL, &stats), "loader");
  IS_NULL(bl_loader_work(NULL, 0), "loader");
  IS_NULL(bl_loader_close(NULL, 0), "loader");
  IS_NULL(bl_options_resolve(&options, NULL), "the output");
  IS_NULL(bl_batch_field(NULL, "x", &field), "batch");
  IS_NULL(bl_batch_field_at(NULL, 0, &field), "batch");
  IS_NULL(bl_batch_dlpack(NULL, "x", &tensor), "batch");
  IS_NULL(bl_dataset_from_idx(NULL, 1, NULL, &other), "files");
  IS_NULL(bl_dataset_from_idx(&nameless, 1, NULL, &other), "path");
  IS_NULL(bl_dataset_from_arrays(&dataless, 1, &other), "data");
  IS_NULL(bl_dataset_from_indexed(NULL, 1, &other), "callbacks");
  IS_NULL(bl_dataset_from_stateful(NULL, &other), "callbacks");
  IS_NULL(bl_dataset_from_chunks(NULL, NULL, 0, 1, &other), "callbacks");
  IS_NULL(bl_dataset_map(dataset, NULL, NULL, NULL, &other), "map");
  IS_NULL(bl_dataset_share(NULL, &other), "dataset");
  IS_NULL(bl_dataset_subset(dataset, NULL, 1, &other), "indices");
  IS_NULL(bl_dataset_split(dataset, NULL, 1, 0, &other), "fractions");
  IS_NULL(bl_dataset_concat(NULL, 1, &other), "datasets");
  IS_NULL(bl_dataset_transform(dataset, &nameless.field, 1, NULL, &other), "steps");
  IS_NULL(bl_steps_new(NULL), "the output");
  IS_NULL(bl_steps_cast(NULL, BL_UINT8), "steps");
  IS_NULL(bl_call_put(NULL, &dataless), "call");
  IS_NULL(bl_call_fail(NULL, "", NULL, NULL), "call");
  CHECK(!bl_batch_size(NULL) && !bl_batch_indices(NULL) && !bl_batch_item(NULL) && !bl_loader_epoch(NULL));
  bl_batch_free(NULL), bl_loader_free(NULL), bl_dataset_free(NULL), bl_steps_free(NULL), bl_stats_free(NULL);
  bl_bytes_free(NULL), bl_dataset_free(dataset);
}

static void values_out_of_range_and_other_struct_sizes_are_refused(void) {
  bl_dataset *dataset = indexed(1, get_index, NULL);
  bl_loader *loader;
  bl_steps *steps;
  OK(bl_steps_new(&steps));
  FAILS(bl_steps_cast(steps, 99), INVALID_OPTION, "BL_BFLOAT16, got 99");
  FAILS(bl_steps_cast(steps, -1), INVALID_OPTION, "BL_BFLOAT16, got -1");
  bl_steps_free(steps);
  bl_sampler sampler = BL_SAMPLER_INIT;
  sampler.kind = 7;
#define REFUSED(member, value, words)                                        \
  do {                                                                       \
    bl_options options = BL_OPTIONS_INIT;                                    \
    options.member = value;                                                  \
    FAILS(bl_loader_new(dataset, &options, &loader), INVALID_OPTION, words); \
  } while (0)
  REFUSED(sampler, &sampler, "BL_SAMPLER_ values, got 7");
  REFUSED(batch_size, -3, "batch_size is -3");
  REFUSED(batch_size, BL_AUTO, "only workers and max_jobs");
  REFUSED(workers, 1000000, "workers: expected a whole number");
  REFUSED(own_threads, true, "own_threads needs workers");
  REFUSED(struct_size, sizeof(bl_options) + 8, "built for a newer batchline");
  // The sanitizer sees any read past the end of an older, smaller struct.
  size_t *older = malloc(sizeof *older);
  *older = sizeof *older;
  FAILS(bl_loader_new(dataset, (bl_options *)older, &loader), INVALID_OPTION, "options.struct_size is 8");
  FAILS(bl_dataset_from_stateful((bl_stateful_callbacks *)older, &dataset), INVALID_OPTION, "struct_size is 8");
  free(older), bl_dataset_free(dataset);
}

static void bad_files_are_named(void) {
  bl_dataset *dataset;
  const bl_file missing = {.field = "x", .path = "no/such.idx"}, foreign = {.field = "x", .path = "/bin/sh"};
  FAILS(bl_dataset_from_idx(&missing, 1, NULL, &dataset), IO, "no/such.idx: No such file");
  FAILS(bl_dataset_from_idx(&foreign, 1, NULL, &dataset), FORMAT, "/bin/sh: this is not an IDX file");
  CHECK(!strcmp(bl_last_error_details()->file, "/bin/sh"));
}

static bl_status get_some(void *cause, uint64_t index, bl_call *call) {
  if (index == 1) return bl_call_fail(call, "it broke", cause, NULL);
  return index == 3 ? 42 : get_index(NULL, index, call);
}

static void a_failing_callback_is_an_error_in_its_place_or_is_skipped(void) {
  bl_options options = BL_OPTIONS_INIT;
  options.workers = 2;
  bl_loader *loader = load(indexed(5, get_some, &options), &options);
  GIVES(loader, "0|");
  const bl_error *error = bl_last_error_details();
  CHECK(error->status == BL_ERROR_CALLBACK && error->index == 1 && error->cause == &options);
  CHECK(!strcmp(error->message, "sample 1: it broke"));
  GIVES(loader, "2|");
  CHECK(!strcmp(bl_last_error(), "sample 3: the callback get returned 42"));
  GIVES(loader, "4|");
  bl_loader_free(loader);

  options.batch_size = 5, options.max_skipped = 2;
  loader = load(indexed(5, get_some, NULL), &options);
  bl_batch *batch;
  OK(bl_loader_next(loader, &batch));
  CHECK(bl_batch_size(batch) == 3 && bl_batch_skipped_count(batch) == 2 && bl_batch_skipped(batch, 1)->index == 3);
  bl_batch_free(batch), bl_loader_free(loader);
}

static bl_status clone_data(void *user_data, bl_call *call, void **copy) {
  return (void)user_data, (void)call, *copy = NULL, clones++, BL_OK;
}

static void each_worker_gets_a_clone_unless_the_dataset_is_shared(void) {
  bl_indexed_callbacks callbacks = BL_INDEXED_CALLBACKS_INIT;
  callbacks.get = get_index, callbacks.clone = clone_data, callbacks.free = count_free;
  bl_options options = BL_OPTIONS_INIT;
  options.workers = 3;
  bl_dataset *dataset, *shared;
  OK(bl_dataset_from_indexed(&callbacks, 2, &dataset));
  OK(bl_dataset_share(dataset, &shared));
  freed = 0;
  bl_loader_free(load(shared, &options));
  CHECK(clones == 0 && freed == 0);
  bl_loader_free(load(dataset, &options));
  CHECK(clones == 3 && freed == 4);
}

static bl_status count_on(void *next, size_t size, bl_call *call) {
  int64_t *number = next;
  if (*number >= 5) return BL_END;
  for (; size-- > 0 && *number < 5; bl_call_next_sample(call)) put_number(call, (*number)++);
  return BL_OK;
}

static bl_status start_over(void *next, bl_call *call) { return (void)call, *(int64_t *)next = 0, BL_OK; }
static bl_status save_count(void *next, bl_call *call) { return bl_call_put_state(call, next, 8); }
static bl_status load_count(void *next, const void *state, size_t size, bl_call *call) {
  return (void)call, memcpy(next, state, size), BL_OK;
}

static bl_dataset *counter(void) {
  bl_stateful_callbacks callbacks = BL_STATEFUL_CALLBACKS_INIT;
  callbacks.user_data = calloc(1, 8), callbacks.free = free;
  callbacks.get_batch = count_on, callbacks.reset = start_over, callbacks.save = save_count, callbacks.load = load_count;
  bl_dataset *dataset;
  OK(bl_dataset_from_stateful(&callbacks, &dataset));
  return dataset;
}

static void a_stream_resumes_and_can_be_a_thread_buffer(void) {
  bl_options options = BL_OPTIONS_INIT;
  options.batch_size = 2, options.workers = 4;
  bl_loader *first = load(counter(), &options), *second = load(counter(), &options), *buffer;
  bl_batch *batch;
  bl_bytes checkpoint;
  OK(bl_loader_next(first, &batch));
  OK(bl_loader_save(first, &checkpoint));
  FAILS(bl_loader_restore(second, checkpoint.data, checkpoint.size - 1), CHECKPOINT, "damaged or cut short");
  OK(bl_loader_restore(second, checkpoint.data, checkpoint.size));
  GIVES(second, "2 3|4|");
  GIVES(second, "0 1|2 3|4|");
  bl_dataset *source = counter();
  FAILS(bl_thread_buffer_new(source, 0, BL_UNSET, &buffer), INVALID_OPTION, "buffer_size is 0");
  OK(bl_thread_buffer_new(source, 2, BL_UNSET, &buffer));
  GIVES(buffer, "0|1|2|3|4|");
  bl_bytes_free(&checkpoint), bl_batch_free(batch), bl_dataset_free(source);
  bl_loader_free(first), bl_loader_free(second), bl_loader_free(buffer);
}

static bl_status stretch(void *user_data, bl_call *call) {
  bl_field i;
  OK(bl_call_field(call, "i", &i));
  const int64_t number = *(int64_t *)i.data, copies[] = {number, number, number};
  const size_t length = (size_t)number;
  const bl_array array = {"i", BL_INT64, 1, &length, copies};
  return (void)user_data, bl_call_put(call, &array), bl_call_put_text(call, "name", number == 1 ? "één" : "more");
}

static bl_status backwards(void *user_data, uint64_t *indices, size_t count, bl_call *call) {
  for (size_t at = 0; at < count; at++) indices[at] = (count - at + bl_call_epoch(call)) % count;
  return (void)user_data, BL_OK;
}

static void maps_pads_samplers_and_compositions_work_together(void) {
  bl_dataset *numbers = indexed(4, get_index, NULL), *parts[2], *joined, *mapped;
  const uint64_t one = 1, two_three[] = {2, 3};
  OK(bl_dataset_subset(numbers, &one, 1, &parts[0]));
  OK(bl_dataset_subset(numbers, two_three, 2, &parts[1]));
  OK(bl_dataset_concat(parts, 2, &joined));
  OK(bl_dataset_map(joined, stretch, NULL, NULL, &mapped));
  bl_dataset_free(numbers), bl_dataset_free(parts[0]), bl_dataset_free(parts[1]), bl_dataset_free(joined);
  bl_sampler sampler = BL_SAMPLER_INIT;
  sampler.kind = BL_SAMPLER_CUSTOM, sampler.count = 3, sampler.fill = backwards;
  const bl_pad pad = {"i", -1, "mask"};
  bl_options options = BL_OPTIONS_INIT;
  options.batch_size = 2, options.workers = BL_AUTO, options.max_jobs = BL_AUTO;
  options.sampler = &sampler, options.pad = &pad, options.pad_count = 1;
  bl_loader *loader = load(mapped, &options);
  GIVES(loader, "1 -1 -1 3 3 3|2 2|");
  bl_batch *batch;
  bl_field names, mask;
  struct DLManagedTensorVersioned *tensor;
  OK(bl_loader_next(loader, &batch));
  OK(bl_batch_field(batch, "name", &names));
  OK(bl_batch_field(batch, "mask", &mask));
  CHECK(names.dtype == BL_TEXT && !strcmp(((const char **)names.data)[1], "één") && !memcmp(mask.data, "\1\1\1\0", 4));
  FAILS(bl_batch_field(batch, "z", &mask), INVALID_OPTION, "no field \"z\" among");
  FAILS(bl_batch_dlpack(batch, "name", &tensor), INVALID_OPTION, "holds text");
  bl_batch_free(batch), bl_loader_free(loader);
}

static void a_dlpack_tensor_is_no_copy_and_outlives_its_batch(void) {
  const float values[] = {0, 1, 2, 3, 4, 5};
  const size_t shape[] = {2, 3};
  const bl_array array = {"x", BL_FLOAT32, 2, shape, values};
  bl_options options = BL_OPTIONS_INIT;
  options.batch_size = 2;
  bl_dataset *dataset;
  OK(bl_dataset_from_arrays(&array, 1, &dataset));
  bl_loader *loader = load(dataset, &options);
  bl_batch *batch;
  bl_field field;
  struct DLManagedTensorVersioned *x;
  OK(bl_loader_next(loader, &batch));
  OK(bl_batch_field(batch, "x", &field));
  OK(bl_batch_dlpack(batch, "x", &x));
  bl_batch_free(batch), bl_loader_free(loader);
  CHECK(x->major == 1 && x->device_type == 1 && x->code == 2 && x->bits == 32 && x->lanes == 1 && x->ndim == 2);
  CHECK(x->shape[0] == 2 && x->shape[1] == 3 && x->strides[0] == 3 && x->strides[1] == 1 && x->byte_offset == 0);
  CHECK(x->data == field.data && (uintptr_t)x->data % 256 == 0 && !memcmp(x->data, values, sizeof values));
  x->deleter(x);
}

static void *serve(void *loader) {
  static size_t numbers;
  OK(bl_loader_work(loader, __atomic_fetch_add(&numbers, 1, __ATOMIC_SEQ_CST)));
  return NULL;
}

static void the_program_can_supply_the_threads(void) {
  bl_options options = BL_OPTIONS_INIT;
  options.workers = 2, options.own_threads = true;
  bl_loader *loader = load(indexed(4, get_index, NULL), &options);
  pthread_t threads[2];
  for (int at = 0; at < 2; at++) CHECK(!pthread_create(&threads[at], NULL, serve, loader));
  GIVES(loader, "0|1|2|3|");
  FAILS(bl_loader_work(loader, 2), INVALID_OPTION, "there is no worker 2");
  OK(bl_loader_close(loader, BL_UNSET));
  for (int at = 0; at < 2; at++) CHECK(!pthread_join(threads[at], NULL));
  bl_loader_free(loader);
}

enum { UNTOUCHED, ENTERED, CANCELLED, RELEASED };
static int phase;

static void await(const int *word, int value) {
  while (__atomic_load_n(word, __ATOMIC_SEQ_CST) != value) sched_yield();
}

static bl_status get_stuck(void *user_data, uint64_t index, bl_call *call) {
  __atomic_store_n(&phase, ENTERED, __ATOMIC_SEQ_CST);
  while (!bl_call_cancelled(call)) sched_yield();
  __atomic_store_n(&phase, CANCELLED, __ATOMIC_SEQ_CST);
  await(&phase, RELEASED);
  return get_index(user_data, index, call);
}

static void closing_has_a_deadline_and_the_data_is_freed_once_the_callback_returns(void) {
  bl_indexed_callbacks callbacks = BL_INDEXED_CALLBACKS_INIT;
  callbacks.get = get_stuck, callbacks.free = count_free;
  bl_options options = BL_OPTIONS_INIT;
  options.workers = 1, options.timeout_ms = 1;
  bl_dataset *dataset;
  bl_batch *batch;
  OK(bl_dataset_from_indexed(&callbacks, 1, &dataset));
  bl_loader *loader = load(dataset, &options);
  freed = 0;
  FAILS(bl_loader_next(loader, &batch), TIMEOUT, "no batch came");
  await(&phase, ENTERED);
  FAILS(bl_loader_next(loader, &batch), TIMEOUT, "sample 0");
  FAILS(bl_loader_close(loader, 1), TIMEOUT, "still running");
  FAILS(bl_loader_next(loader, &batch), CLOSED, "closed");
  bl_loader_free(loader);
  await(&phase, CANCELLED);
  CHECK(freed == 0);
  __atomic_store_n(&phase, RELEASED, __ATOMIC_SEQ_CST);
  await(&freed, 1);
}

static int items;

static void free_item(void *item) { free(item), __atomic_sub_fetch(&items, 1, __ATOMIC_SEQ_CST); }

static bl_status first_index(void *self, const uint64_t *indices, size_t count, bl_call *call) {
  uint64_t *item = (uint64_t *)malloc(sizeof *item);
  (void)self, *item = indices[0], __atomic_add_fetch(&items, 1, __ATOMIC_SEQ_CST);
  return bl_call_put_item(call, item, count, sizeof *item);
}

static void advancing_frees_each_batch_once(void) {
  bl_indexed_callbacks callbacks = BL_INDEXED_CALLBACKS_INIT;
  bl_options options = BL_OPTIONS_INIT;
  bl_dataset *dataset;
  bl_loader *loader;
  bl_batch *batch = NULL;
  callbacks.get_batch = first_index, callbacks.free_item = free_item, options.workers = 2, options.max_jobs = 16;
  OK(bl_dataset_from_indexed(&callbacks, 3000, &dataset));
  OK(bl_loader_new(dataset, &options, &loader));
  for (int epoch = 0; epoch < 2; ++epoch) {
    uint64_t count = 0;
    while (bl_loader_advance(loader, &batch) == BL_OK) CHECK(*(uint64_t *)bl_batch_item(batch) == count++);
    CHECK(count == 3000 && !batch);
  }
  OK(bl_loader_advance(loader, &batch));
  FAILS(bl_loader_advance(loader, NULL), INVALID_OPTION, "NULL");
  OK(bl_loader_close(loader, BL_UNSET));
  FAILS(bl_loader_advance(loader, &batch), CLOSED, "closed");
  bl_loader_free(loader), bl_dataset_free(dataset);
  CHECK(!batch && items == 0);
}

int main(void) {
  RUN(closing_has_a_deadline_and_the_data_is_freed_once_the_callback_returns);
  RUN(epochs_follow_each_other_and_can_be_left_or_rewound);
  RUN(null_arguments_give_a_status_and_a_message);
  RUN(values_out_of_range_and_other_struct_sizes_are_refused);
  RUN(bad_files_are_named);
  RUN(a_failing_callback_is_an_error_in_its_place_or_is_skipped);
  RUN(each_worker_gets_a_clone_unless_the_dataset_is_shared);
  RUN(a_stream_resumes_and_can_be_a_thread_buffer);
  RUN(maps_pads_samplers_and_compositions_work_together);
  RUN(a_dlpack_tensor_is_no_copy_and_outlives_its_batch);
  RUN(advancing_frees_each_batch_once);
  RUN(the_program_can_supply_the_threads);
  return 0;
}
