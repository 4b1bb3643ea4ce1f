// A program that was compiled with the header of 0.1.0, whose structs were smaller.
#include "check.h"

// The first `size` bytes of a struct, in memory whose end the sanitizer guards. Those from `end` on were padding.
static void *older(const void *whole, size_t end, size_t size) {
  char *copy = malloc(size);
  memset(copy, 0xff, size), memcpy(copy, whole, end), memcpy(copy, &size, sizeof size);
  return copy;
}

static void older_options_get_the_defaults_and_nothing_is_written_past_their_end(void) {
  const char table[] = "a,b\n1,2\n3,?\n5,6\n";
  const bl_file file = {.data = table, .size = sizeof table - 1};
  const bl_csv_options whole_csv = BL_CSV_OPTIONS_INIT;
  const bl_read_options whole_reading = BL_READ_OPTIONS_INIT;
  bl_options whole = BL_OPTIONS_INIT, defaults = BL_OPTIONS_INIT;
  whole.batch_size = 2, whole.world_size = 2;
  // These are that release's sizes on a 64-bit machine.
  bl_csv_options *csv = older(&whole_csv, 114, 120);
  bl_read_options *reading = older(&whole_reading, 32, 32);
  bl_options *options = older(&whole, 132, 136);
  bl_dataset *dataset;
  bl_loader *loader;
  bl_batch *batch;
  OK(bl_dataset_from_csv(&file, csv, reading, &dataset));
  OK(bl_loader_new(dataset, options, &loader));
  OK(bl_loader_next(loader, &batch));
  CHECK(bl_batch_size(batch) == 2);
  OK(bl_loader_options(loader, &whole));
  CHECK(whole.allow_duplicates == defaults.allow_duplicates && whole.uneven_ranks == defaults.uneven_ranks);
  OK(bl_loader_options(loader, options));
  OK(bl_options_resolve(options, options));
  CHECK(*(size_t *)options == 136 && *(int64_t *)((char *)options + offsetof(bl_options, seed)) == whole.seed);
  *(size_t *)options = 128;
  FAILS(bl_options_resolve(options, &whole), INVALID_OPTION, "struct_size is 128, which no release");
  bl_batch_free(batch), bl_loader_free(loader), bl_dataset_free(dataset), free(csv), free(reading), free(options);
}

static void a_member_that_lies_in_what_was_padding_is_not_read(void) {
  const bl_file files[] = {{.field = "t1", .path = "/usr/share/mricron/templates/ch2.nii.gz"},
                           {.field = "t1", .path = "/usr/share/mricron/templates/inia19-t1-brain.nii.gz"}};
  bl_patch_options whole = BL_PATCH_OPTIONS_INIT;
  whole.patch_size[0] = whole.patch_size[1] = whole.patch_size[2] = 8, whole.max_length = 4, whole.samples_per_volume = 2;
  bl_patch_options *patches = older(&whole, 114, 120);
  bl_dataset *queue;
  FAILS(bl_dataset_from_patches(files, 2, 1, patches, NULL, &queue), INVALID_DATA, "allow_mixed_spaces");
  OK(bl_dataset_from_patches(files, 1, 1, patches, NULL, &queue));
  bl_dataset_free(queue), free(patches);
}

int main(void) {
  RUN(older_options_get_the_defaults_and_nothing_is_written_past_their_end);
  RUN(a_member_that_lies_in_what_was_padding_is_not_read);
  return 0;
}
