// Streams shards of 16-bit tokens on several ranks, and resumes on any other number of them.
//
// Usage: mpirun -n RANKS stream_mpi 'SHARDS-*.bin' CHECKPOINT TRACE [CRASH_STEP]
//
// Each rank lists the samples that it gets in the file TRACE.rank, with their step. To try a resume, CRASH_STEP kills the run after that
// many steps.
#include <batchline.h>
#include <inttypes.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS_PER_SAVE = 10, MOST_RANKS = 1024 };

static int rank, ranks;

static void check(bl_status status) {
  if (status == BL_OK || status == BL_END) return;
  fprintf(stderr, "%s\n", bl_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void require(bool holds, const char *path) {
  if (holds) return;
  perror(path);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

// Each rank of a stream has a checkpoint of its own. Rank 0 puts them all in one file, each after its size, and replaces
// that in one move. A model would go into the same file.
static void save(const bl_loader *loader, const char *path) {
  bl_bytes own;
  check(bl_loader_save(loader, &own));
  int size = (int)own.size, sizes[MOST_RANKS], starts[MOST_RANKS + 1] = {0};
  MPI_Allgather(&size, 1, MPI_INT, sizes, 1, MPI_INT, MPI_COMM_WORLD);
  for (int at = 0; at < ranks; at++) starts[at + 1] = starts[at] + sizes[at];
  char *all = malloc((size_t)starts[ranks]), draft[4096];
  require(all, path);
  MPI_Gatherv(own.data, size, MPI_BYTE, all, sizes, starts, MPI_BYTE, 0, MPI_COMM_WORLD);
  if (rank == 0) {
    snprintf(draft, sizeof draft, "%s.new", path);
    FILE *file = fopen(draft, "wb");
    require(file, draft);
    for (int at = 0; at < ranks; at++) {
      require(fwrite(&sizes[at], sizeof size, 1, file) && fwrite(all + starts[at], (size_t)sizes[at], 1, file), draft);
    }
    require(fclose(file) == 0 && rename(draft, path) == 0, path);
  }
  free(all);
  bl_bytes_free(&own);
}

static void resume(bl_loader *loader, const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file) return;
  bl_bytes all[MOST_RANKS];
  size_t count = 0;
  for (int size; count < MOST_RANKS && fread(&size, sizeof size, 1, file); count++) {
    all[count] = (bl_bytes){malloc((size_t)size), (size_t)size};
    require(all[count].data && fread(all[count].data, all[count].size, 1, file), path);
  }
  fclose(file);
  check(bl_loader_restore_all(loader, all, count));
  while (count > 0) free(all[--count].data);
}

int main(int argc, char **argv) {
  int provided;
  // The loader's threads make no MPI calls.
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc < 4 || ranks > MOST_RANKS) return fputs("usage: stream_mpi SHARDS CHECKPOINT TRACE [CRASH_STEP]\n", stderr), 2;
  long crash_step = argc > 4 ? atol(argv[4]) : 0;
  char path[4096];
  snprintf(path, sizeof path, "%s.%d", argv[3], rank);
  FILE *trace = fopen(path, "w");
  require(trace, path);

  const bl_file shards = {.path = argv[1]};
  bl_read_options reading = BL_READ_OPTIONS_INIT;
  reading.stream = true;
  reading.window = 100;
  bl_dataset *dataset;
  check(bl_dataset_from_tokens(&shards, 1, 64, BL_UINT16, &reading, &dataset));
  bl_options options = BL_OPTIONS_INIT;
  options.batch_size = 8;
  options.workers = 1;
  options.shuffle = true;
  options.seed = 7;
  options.rank = rank;
  options.world_size = ranks;
  // Each sample comes once, so the ranks end apart. With an epoch_size in its place, they would end together.
  options.uneven_ranks = true;
  bl_loader *loader;
  check(bl_loader_new(dataset, &options, &loader));
  bl_dataset_free(dataset);
  resume(loader, argv[2]);

  bl_batch *batch = NULL;
  int has_data = 1, any_has_data = 1;
  for (long step = 1; any_has_data; step++) {
    if (has_data) check(bl_loader_advance(loader, &batch));
    has_data = batch != NULL;
    for (size_t row = 0; row < bl_batch_size(batch); row++) {
      fprintf(trace, "%ld %" PRIu64 "\n", step, bl_batch_indices(batch)[row]);
    }
    fflush(trace);
    // A rank that has ended still takes part in every collective, where it would add a gradient of zero.
    MPI_Allreduce(&has_data, &any_has_data, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    if (step % STEPS_PER_SAVE == 0 || !any_has_data) save(loader, argv[2]);
    if (step == crash_step) raise(SIGKILL);
  }
  bl_loader_free(loader);
  fclose(trace);
  return MPI_Finalize();
}
