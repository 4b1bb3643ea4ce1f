// Trains a classifier on MNIST. Usage: mnist FOLDER
#include "softmax.h"

static float model[PARAMETERS], ascent[PARAMETERS];

int main(int argc, char **argv) {
  if (argc != 2) return fputs("usage: mnist FOLDER, which holds MNIST's four files\n", stderr), 2;
  bl_dataset *dataset = open_mnist(argv[1], "train");
  bl_options options = BL_OPTIONS_INIT;
  options.batch_size = 128;
  options.workers = 2;
  options.shuffle = true;
  options.seed = 7;
  bl_loader *loader;
  check(bl_loader_new(dataset, &options, &loader));
  bl_dataset_free(dataset);

  for (int epoch = 1; epoch <= 2; epoch++) {
    bl_batch *batch;
    bl_status status;
    while ((status = bl_loader_next(loader, &batch)) == BL_OK) {
      evaluate(model, batch, ascent);
      learn(model, ascent);
      bl_batch_free(batch);
    }
    check(status);
    bl_stats *stats;
    check(bl_loader_stats(loader, &stats));
    printf("Epoch %d: %.0f samples a second. %s\n", epoch, stats->samples_per_second, stats->verdict);
    bl_stats_free(stats);
  }
  bl_loader_free(loader);
  print_accuracy(model, argv[1]);
  return 0;
}
