// Assertions for the C and C++ tests. Unlike assert(), they are never compiled away.
#ifndef CHECK_H
#define CHECK_H

#include <batchline.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(...)                                                                                        \
  do {                                                                                                    \
    if (!(__VA_ARGS__)) {                                                                                 \
      fprintf(stderr, "%s:%d: %s\nlatest error: %s\n", __FILE__, __LINE__, #__VA_ARGS__, bl_last_error()); \
      abort();                                                                                            \
    }                                                                                                     \
  } while (0)

#define OK(call) CHECK((call) == BL_OK)
#define FAILS(call, status, words) CHECK((call) == BL_ERROR_##status && strstr(bl_last_error(), words))
#define RUN(test) (test(), puts("ok " #test))

#endif
