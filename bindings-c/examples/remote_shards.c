// Streams WebDataset shards from a server. The library asks for byte ranges, and libcurl fetches them.
//
// Usage: remote_shards URL...
#include <batchline.h>
#include <curl/curl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TRIES = 4 };

static void check(bl_status status) {
  if (status == BL_OK || status == BL_END) return;
  fprintf(stderr, "%s\n", bl_last_error());
  exit(1);
}

typedef struct {
  CURL *curl;
  char *buffer;
  size_t filled, bytes;
} Transfer;

// Anything but the range that was asked for stops the transfer, since it would be the wrong bytes.
static size_t receive(char *data, size_t size, size_t count, void *user_data) {
  Transfer *transfer = user_data;
  long status = 0;
  curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
  if (status != 206 || size * count > transfer->bytes - transfer->filled) return 0;
  memcpy(transfer->buffer + transfer->filled, data, size * count);
  transfer->filled += size * count;
  return size * count;
}

static CURLcode fetch_size(CURL *curl, bl_call *call) {
  curl_off_t size = -1;
  curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  CURLcode result = curl_easy_perform(curl);
  curl_easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &size);
  if (result == CURLE_OK && size >= 0) bl_call_put_size(call, (uint64_t)size);
  return result;
}

// A connection that drops goes on from the byte that it had reached.
static CURLcode fetch_range(Transfer transfer, uint64_t offset) {
  CURLcode result = CURLE_OK;
  curl_easy_setopt(transfer.curl, CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(transfer.curl, CURLOPT_WRITEDATA, &transfer);
  for (int failures = 0; transfer.filled < transfer.bytes;) {
    if (failures == TRIES) return result == CURLE_OK ? CURLE_PARTIAL_FILE : result;
    char range[48];
    size_t before = transfer.filled;
    snprintf(range, sizeof range, "%" PRIu64 "-%" PRIu64, offset + before, offset + transfer.bytes - 1);
    curl_easy_setopt(transfer.curl, CURLOPT_RANGE, range);
    result = curl_easy_perform(transfer.curl);
    failures = transfer.filled > before ? 0 : failures + 1;
  }
  return CURLE_OK;
}

// Several workers call this at once, so each call has a handle of its own.
static bl_status read_url(void *url, uint64_t offset, void *buffer, size_t bytes, bl_call *call) {
  CURL *curl = curl_easy_init();
  if (!curl) return bl_call_fail(call, "libcurl could not start", NULL, NULL);
  curl_easy_setopt(curl, CURLOPT_URL, (const char *)url);
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  // It gives up on a server that sends nothing for 30 seconds.
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 30L);
  CURLcode result = buffer ? fetch_range((Transfer){curl, buffer, 0, bytes}, offset) : fetch_size(curl, call);
  curl_easy_cleanup(curl);
  return result == CURLE_OK ? BL_OK : bl_call_fail(call, curl_easy_strerror(result), NULL, NULL);
}

int main(int argc, char **argv) {
  size_t count = (size_t)argc - 1;
  bl_file *shards = calloc(count, sizeof *shards);
  if (count == 0 || !shards) return fputs("usage: remote_shards URL...\n", stderr), 2;
  curl_global_init(CURL_GLOBAL_DEFAULT);
  for (size_t at = 0; at < count; at++) {
    shards[at] = (bl_file){.path = argv[at + 1], .size = BL_UNKNOWN_SIZE, .read = read_url, .user_data = argv[at + 1]};
  }

  bl_read_options reading = BL_READ_OPTIONS_INIT;
  reading.stream = true;
  bl_dataset *photos, *dataset;
  check(bl_dataset_from_tar(shards, count, &reading, &photos));
  check(bl_dataset_apply(photos, "transform", "{\"fields\": \"image\", \"steps\": [{\"randomResizedCrop\": 224}]}", &dataset));
  bl_dataset_free(photos);
  free(shards);

  bl_options options = BL_OPTIONS_INIT;
  options.batch_size = 64;
  // A worker that waits for the server uses no core, so there may be more of them than cores.
  options.workers = 8;
  options.shuffle = true;
  bl_loader *loader;
  check(bl_loader_new(dataset, &options, &loader));
  bl_dataset_free(dataset);

  size_t samples = 0;
  bl_batch *batch = NULL;
  bl_status status;
  while ((status = bl_loader_advance(loader, &batch)) == BL_OK) samples += bl_batch_size(batch);
  check(status);
  printf("%zu samples\n", samples);
  bl_loader_free(loader);
  curl_global_cleanup();
  return 0;
}
