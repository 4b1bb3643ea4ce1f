// Learns to predict the next token from the one before, and prints each epoch's loss.
// Usage: next_token FILE... Each is an llm.c shard, an NPY file, or any text, whose bytes are then the tokens.
#include <batchline.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// Larger vocabularies share these places.
enum { PLACES = 1024, SEQUENCE = 128, EPOCHS = 3 };

static double pairs[PLACES][PLACES], totals[PLACES];

static void check(bl_status status) {
  if (status == BL_OK || status == BL_END) return;
  fprintf(stderr, "%s\n", bl_last_error());
  exit(1);
}

// Scores each pair before it counts it, and gives the summed loss.
static double learn(const int32_t *x, const int32_t *y, size_t count) {
  double loss = 0;
  for (size_t at = 0; at < count; at++) {
    const uint32_t from = (uint32_t)x[at] % PLACES, to = (uint32_t)y[at] % PLACES;
    loss -= log((pairs[from][to] + 0.01) / (totals[from] + 0.01 * PLACES));
    pairs[from][to]++, totals[from]++;
  }
  return loss;
}

int main(int argc, char **argv) {
  const size_t count = (size_t)argc - 1;
  bl_file *files = calloc(count + 1, sizeof *files);
  if (!files) return 1;
  for (size_t at = 0; at < count; at++) files[at].path = argv[at + 1];
  bl_dataset *tokens;
  check(bl_dataset_from_tokens(files, count, SEQUENCE, BL_UINT8, NULL, &tokens));
  free(files);

  bl_options options = BL_OPTIONS_INIT;
  options.batch_size = 16, options.workers = 2, options.shuffle = true;
  bl_loader *loader;
  check(bl_loader_new(tokens, &options, &loader));
  bl_dataset_free(tokens);

  for (int epoch = 0; epoch < EPOCHS; epoch++) {
    double loss = 0, seen = 0;
    bl_batch *batch;
    bl_status status;
    while ((status = bl_loader_next(loader, &batch)) == BL_OK) {
      bl_field x, y;
      check(bl_batch_field(batch, "x", &x));
      check(bl_batch_field(batch, "y", &y));
      loss += learn(x.data, y.data, x.shape[0] * SEQUENCE);
      seen += (double)(x.shape[0] * SEQUENCE);
      bl_batch_free(batch);
    }
    check(status);
    printf("Epoch %d: loss %.3f\n", epoch, loss / seen);
  }
  bl_loader_free(loader);
  return 0;
}
