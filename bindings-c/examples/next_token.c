// Learns to predict the next token from the one before, and prints each epoch's loss.
// Usage: next_token FILE... Each is an llm.c shard, an NPY file, or any text, whose bytes are then the tokens.
// Or: next_token --parquet TOKENIZER_JSON FILE... Each has the column "text", which is tokenized as it is read.
#include <batchline.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Larger vocabularies share these places.
enum { PLACES = 1024, SEQUENCE = 128, EPOCHS = 3 };

static double pairs[PLACES][PLACES], totals[PLACES];

static void check(bl_status status) {
  if (status == BL_OK || status == BL_END) return;
  fprintf(stderr, "%s\n", bl_last_error());
  exit(1);
}

// Scores each pair before it counts it, and gives the summed loss. It adds the pairs to `seen`.
static double learn(const int32_t *x, const int32_t *y, size_t count, double *seen) {
  double loss = 0;
  for (size_t at = 0; at < count; at++) {
    if (y[at] < 0) continue;  // A document's last token has no target, and neither has padding.
    const uint32_t from = (uint32_t)x[at] % PLACES, to = (uint32_t)y[at] % PLACES;
    loss -= log((pairs[from][to] + 0.01) / (totals[from] + 0.01 * PLACES));
    pairs[from][to]++, totals[from]++, (*seen)++;
  }
  return loss;
}

static bl_dataset *from_parquet(const char *tokenizer_path, const bl_file *files, size_t count) {
  bl_tokenizer *tokenizer;
  bl_steps *steps;
  bl_dataset *text, *ids, *rows;
  bl_read_options reading = BL_READ_OPTIONS_INIT;
  reading.stream = true;
  check(bl_tokenizer_load(&(bl_file){.path = tokenizer_path}, &tokenizer));
  check(bl_steps_new(&steps));
  check(bl_steps_tokenize(steps, tokenizer, NULL));
  check(bl_dataset_from_parquet(files, count, "{\"columns\": [\"text\"]}", &reading, &text));
  check(bl_dataset_transform(text, (const char *[]){"text"}, 1, steps, &ids));
  check(bl_dataset_pack(ids, "text", SEQUENCE, &rows));
  bl_dataset_free(ids), bl_dataset_free(text), bl_steps_free(steps), bl_tokenizer_free(tokenizer);
  return rows;
}

int main(int argc, char **argv) {
  const int first = argc > 2 && strcmp(argv[1], "--parquet") == 0 ? 3 : 1;
  const size_t count = (size_t)(argc - first);
  bl_file *files = calloc(count + 1, sizeof *files);
  if (!files) return 1;
  for (size_t at = 0; at < count; at++) files[at].path = argv[(size_t)first + at];
  bl_dataset *tokens = first > 1 ? from_parquet(argv[2], files, count) : NULL;
  if (!tokens) check(bl_dataset_from_tokens(files, count, SEQUENCE, BL_UINT8, NULL, &tokens));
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
      loss += learn(x.data, y.data, x.shape[0] * SEQUENCE, &seen);
      bl_batch_free(batch);
    }
    check(status);
    printf("Epoch %d: loss %.3f\n", epoch, loss / seen);
  }
  bl_loader_free(loader);
  return 0;
}
