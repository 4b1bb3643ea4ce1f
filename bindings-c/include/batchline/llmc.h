// Stands in for the DataLoader of llm.c. Include it after llm.c's own dataloader.h, whose EvalLoader stays as it is.
//
// Its calls have the same arguments, and like llm.c's they end the program with a message if they fail.
#ifndef BATCHLINE_LLMC_H
#define BATCHLINE_LLMC_H

#include <batchline.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DataLoader bl_llmc_loader
#define dataloader_init bl_llmc_init
#define dataloader_reset bl_llmc_reset
#define dataloader_next_batch bl_llmc_next_batch
#define dataloader_save bl_llmc_save
#define dataloader_restore bl_llmc_restore
#define dataloader_free bl_llmc_free

typedef struct bl_llmc_loader {
  // B rows of T tokens each. They last until the next call of dataloader_next_batch().
  int *inputs, *targets;
  size_t B, T;
  // The tokens that can be inputs, over all shards and processes.
  size_t num_tokens;
  int process_rank, num_processes, should_shuffle;
  bl_loader *loader;
  bl_batch *batch;
} bl_llmc_loader;

static inline void bl_llmc_require(bool holds, const char *message) {
  if (holds) return;
  fprintf(stderr, "dataloader: %s\n", message);
  exit(EXIT_FAILURE);
}

static inline void bl_llmc_check(bl_status status) { bl_llmc_require(status == BL_OK, status == BL_OK ? "" : bl_last_error()); }

static inline void bl_llmc_init(bl_llmc_loader *self, const char *filename_pattern, size_t B, size_t T, int process_rank,
                                int num_processes, int should_shuffle) {
  bl_file shards;
  bl_dataset *tokens;
  bl_options options = BL_OPTIONS_INIT;
  memset(self, 0, sizeof *self), memset(&shards, 0, sizeof shards);
  self->B = B, self->T = T, self->should_shuffle = should_shuffle;
  self->process_rank = process_rank, self->num_processes = num_processes;
  shards.path = filename_pattern;
  options.batch_size = (int64_t)B, options.drop_last = true, options.workers = 1;
  options.shuffle = should_shuffle != 0, options.seed = 42;
  options.rank = process_rank, options.world_size = num_processes;
  bl_llmc_check(bl_dataset_from_tokens(&shards, 1, T, BL_FROM_HEADER, NULL, &tokens));
  self->num_tokens = (size_t)bl_dataset_length(tokens) * T;
  const bl_status status = bl_loader_new(tokens, &options, &self->loader);
  bl_dataset_free(tokens);
  bl_llmc_check(status);
  bl_llmc_require(bl_loader_length(self->loader) > 0, "the shards have too few tokens for one batch on each process");
}

// Goes back to the first batch, or with should_shuffle to the start of a new order.
static inline void bl_llmc_reset(bl_llmc_loader *self) {
  bl_llmc_check(bl_loader_set_epoch(self->loader, self->should_shuffle ? bl_loader_epoch(self->loader) + 1 : 0));
}

// One epoch follows another without end.
static inline void bl_llmc_next_batch(bl_llmc_loader *self) {
  bl_field x, y;
  bl_status status = bl_loader_advance(self->loader, &self->batch);
  if (status == BL_END) status = bl_loader_advance(self->loader, &self->batch);
  bl_llmc_check(status);
  bl_llmc_check(bl_batch_field(self->batch, "x", &x));
  bl_llmc_check(bl_batch_field(self->batch, "y", &y));
  self->inputs = (int *)x.data, self->targets = (int *)y.data;
}

// Writes the loader's place at the file's position. It and dataloader_restore() take the place of all that llm.c's
// save_state() and load_state() do with the loader's members, and of dataloader_resume().
static inline void bl_llmc_save(const bl_llmc_loader *self, FILE *file) {
  bl_bytes place;
  bl_llmc_check(bl_loader_save(self->loader, &place));
  const uint32_t size = (uint32_t)place.size;
  const bool is_written = fwrite(&size, sizeof size, 1, file) == 1 && fwrite(place.data, size, 1, file) == 1;
  bl_bytes_free(&place);
  bl_llmc_require(is_written, "the state file could not be written");
}

// B and num_processes may differ from those of the run that saved the place.
static inline void bl_llmc_restore(bl_llmc_loader *self, FILE *file) {
  uint32_t size;
  unsigned char place[1024];
  const bool is_read = fread(&size, sizeof size, 1, file) == 1 && size <= sizeof place && fread(place, size, 1, file) == 1;
  bl_llmc_require(is_read, "the state file is cut short, or dataloader_save() did not write this part of it");
  bl_llmc_check(bl_loader_restore(self->loader, place, size));
}

static inline void bl_llmc_free(bl_llmc_loader *self) {
  bl_batch_free(self->batch), bl_loader_free(self->loader);
  memset(self, 0, sizeof *self);
}

#endif
