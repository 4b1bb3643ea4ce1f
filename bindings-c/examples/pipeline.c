// Writes one epoch of a pipeline's images to standard output. Usage: pipeline "$(cat pipeline.json)"
#include <batchline.h>
#include <stdio.h>

int main(int argc, char **argv) {
  bl_options options = BL_OPTIONS_INIT;
  options.batch_size = 3, options.shuffle = true, options.seed = 17, options.workers = BL_AUTO;
  bl_dataset *data;
  bl_loader *loader;
  bl_batch *batch;
  bl_field image;
  bl_status status = bl_dataset_from_pipeline(argv[argc - 1], &data);
  if (status == BL_OK) status = bl_loader_new(data, &options, &loader);
  while (status == BL_OK && (status = bl_loader_next(loader, &batch)) == BL_OK) {
    if ((status = bl_batch_field(batch, "image", &image)) == BL_OK) fwrite(image.data, 1, image.bytes, stdout);
    bl_batch_free(batch);
  }
  return status == BL_END ? 0 : (fprintf(stderr, "%s\n", bl_last_error()), 1);
}
