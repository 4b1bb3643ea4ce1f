// The stand-in for llm.c's data loader, as train_gpt2.c uses it. With an argument, that is the pattern to open.
typedef struct {
  int unused;
} DataLoader;  // llm.c's own, which comes first.

#include <batchline/llmc.h>

#include "check.h"

enum { B = 2, T = 4, TOKENS = 41 };

// Each shard's tokens count up from 1,000 times its number.
static void write_shards(int shards) {
  for (int shard = 0; shard < shards; shard++) {
    const int32_t header[256] = {20240520, 1, TOKENS};
    FILE *file = fopen(shard == 0 ? "llmc_0.bin" : "llmc_1.bin", "wb");
    CHECK(fwrite(header, sizeof header, 1, file) == 1);
    for (uint16_t token = (uint16_t)(1000 * shard); token < 1000 * shard + TOKENS; token++) CHECK(fwrite(&token, 2, 1, file) == 1);
    fclose(file);
  }
}

static void batches_are_consecutive_tokens_and_begin_again_at_the_end_or_at_a_reset(void) {
  DataLoader loader;
  dataloader_init(&loader, "llmc_*.bin", B, T, 0, 1, 0);
  CHECK(loader.num_tokens == 80);
  for (int step = 0; step < 23; step++) {
    dataloader_next_batch(&loader);
    const int first = step % 10 / 5 * 1000 + step % 5 * B * T;
    for (int at = 0; at < B * T; at++) CHECK(loader.inputs[at] == first + at && loader.targets[at] == first + at + 1);
  }
  dataloader_reset(&loader), dataloader_next_batch(&loader);
  CHECK(loader.inputs[0] == 0);
  dataloader_free(&loader);
}

static void processes_share_a_shuffled_epoch_and_resume_on_fewer(void) {
  int seen[2000] = {0}, is_sorted = 1;
  FILE *state = tmpfile();
  DataLoader loader;
  for (int rank = 0; rank < 2; rank++) {
    dataloader_init(&loader, "llmc_*.bin", B, T, rank, 2, 1);
    for (int step = 0; step < 3; step++) {
      dataloader_next_batch(&loader);
      seen[loader.inputs[0]]++, seen[loader.inputs[T]]++, is_sorted &= loader.inputs[T] == loader.inputs[0] + 2 * T;
    }
    if (rank == 0) dataloader_save(&loader, state);
    dataloader_free(&loader);
  }
  dataloader_init(&loader, "llmc_*.bin", B, T, 0, 1, 1);
  rewind(state), dataloader_restore(&loader, state), fclose(state);
  for (int step = 0; step < 4; step++) dataloader_next_batch(&loader), seen[loader.inputs[0]]++, seen[loader.inputs[T]]++;
  for (int row = 0; row < 20; row++) CHECK(seen[row / 10 * 1000 + row % 10 * T] == 1);
  CHECK(!is_sorted);
  dataloader_free(&loader);
}

int main(int argc, char **argv) {
  DataLoader loader;
  write_shards(2);
  if (argc > 1) dataloader_init(&loader, argv[1], 64, T, 0, 1, 0);
  RUN(batches_are_consecutive_tokens_and_begin_again_at_the_end_or_at_a_reset);
  RUN(processes_share_a_shuffled_epoch_and_resume_on_fewer);
  return 0;
}
