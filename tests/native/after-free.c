// Has the library read a handle that is freed, which only an instrumented library reports.
#include "check.h"

int main(void) {
  const size_t shape[] = {1};
  const bl_array array = {"x", BL_UINT8, 1, shape, "x"};
  bl_dataset *dataset;
  OK(bl_dataset_from_arrays(&array, 1, &dataset));
  bl_dataset_free(dataset);
  return bl_dataset_length(dataset) != 1;
}
