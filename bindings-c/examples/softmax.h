// The model and the data that the C examples share: a softmax classifier over MNIST.
#ifndef SOFTMAX_H
#define SOFTMAX_H

#include <batchline.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PIXELS = 28 * 28, CLASSES = 10, PARAMETERS = CLASSES * (PIXELS + 1) };

static void check(bl_status status) {
  if (status == BL_OK || status == BL_END) return;
  fprintf(stderr, "%s\n", bl_last_error());
  exit(1);
}

// `part` is "train" or "t10k". The field x holds normalised floats, and y bytes.
static bl_dataset *open_mnist(const char *folder, const char *part) {
  char images[4096], labels[4096];
  snprintf(images, sizeof images, "%s/%s-images-idx3-ubyte", folder, part);
  snprintf(labels, sizeof labels, "%s/%s-labels-idx1-ubyte", folder, part);
  const bl_file files[] = {{.field = "x", .path = images}, {.field = "y", .path = labels}};
  bl_dataset *raw, *normalized;
  bl_steps *steps;
  check(bl_dataset_from_idx(files, 2, NULL, &raw));
  check(bl_steps_new(&steps));
  check(bl_steps_normalize(steps, 1.0 / 255, 0.1307, 0.3081));
  check(bl_dataset_transform(raw, &files[0].field, 1, steps, &normalized));
  bl_steps_free(steps);
  bl_dataset_free(raw);
  return normalized;
}

// Gives the number of right answers in a batch, and adds the direction that improves them to `ascent`.
static size_t evaluate(const float *model, const bl_batch *batch, float *ascent) {
  bl_field x, y;
  check(bl_batch_field(batch, "x", &x));
  check(bl_batch_field(batch, "y", &y));
  size_t right = 0;
  for (size_t row = 0; row < bl_batch_valid(batch); row++) {
    const float *image = (const float *)x.data + row * PIXELS;
    int label = ((const uint8_t *)y.data)[row], best = 0;
    float scores[CLASSES], total = 0;
    for (int digit = 0; digit < CLASSES; digit++) {
      const float *weights = model + digit * (PIXELS + 1);
      scores[digit] = weights[PIXELS];
      for (int at = 0; at < PIXELS; at++) scores[digit] += weights[at] * image[at];
      if (scores[digit] > scores[best]) best = digit;
    }
    right += best == label;
    for (int digit = 0; digit < CLASSES; digit++) total += expf(scores[digit] - scores[best]);
    for (int digit = 0; ascent && digit < CLASSES; digit++) {
      float error = (float)(digit == label) - expf(scores[digit] - scores[best]) / total;
      for (int at = 0; at < PIXELS; at++) ascent[digit * (PIXELS + 1) + at] += error * image[at];
      ascent[digit * (PIXELS + 1) + PIXELS] += error;
    }
  }
  return right;
}

// Takes one step, and clears `ascent`.
static void learn(float *model, float *ascent) {
  for (int at = 0; at < PARAMETERS; at++) {
    model[at] += 0.001f * ascent[at];
    ascent[at] = 0;
  }
}

static void print_accuracy(const float *model, const char *folder) {
  bl_dataset *dataset = open_mnist(folder, "t10k");
  bl_options options = BL_OPTIONS_INIT;
  options.batch_size = 1000;
  bl_loader *loader;
  check(bl_loader_new(dataset, &options, &loader));
  bl_batch *batch;
  bl_status status;
  size_t right = 0;
  while ((status = bl_loader_next(loader, &batch)) == BL_OK) {
    right += evaluate(model, batch, NULL);
    bl_batch_free(batch);
  }
  check(status);
  printf("Test accuracy: %.1f%%\n", 100.0 * (double)right / (double)bl_dataset_length(dataset));
  bl_loader_free(loader);
  bl_dataset_free(dataset);
}

#endif
