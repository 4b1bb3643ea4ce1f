// Data-parallel training that resumes on any number of ranks.
//
// Usage: mpirun -n RANKS mnist_mpi FOLDER CHECKPOINT [CRASH_STEP [TRACE]]
//
// To try a resume, CRASH_STEP kills the run after that many steps (0 never does). Each rank lists the samples that it
// trains on in the file TRACE.rank, with their step.
#include <inttypes.h>
#include <mpi.h>
#include <signal.h>

#include "softmax.h"

enum { STEPS_PER_SAVE = 50 };

static float model[PARAMETERS], ascent[PARAMETERS];

static void fail(const char *path) {
  perror(path);
  exit(1);
}

// One file holds the model and the loader's place, and is replaced in one move, so the two always agree.
static void save(const bl_loader *loader, const char *path) {
  char draft[4096];
  snprintf(draft, sizeof draft, "%s.new", path);
  bl_bytes place;
  check(bl_loader_save(loader, &place));
  FILE *file = fopen(draft, "wb");
  if (!file || !fwrite(model, sizeof model, 1, file) || !fwrite(place.data, place.size, 1, file)) fail(draft);
  if (fclose(file) != 0 || rename(draft, path) != 0) fail(path);
  bl_bytes_free(&place);
}

static void resume(bl_loader *loader, const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file) return;
  unsigned char place[1024];
  size_t size = fread(model, sizeof model, 1, file) ? fread(place, 1, sizeof place, file) : 0;
  fclose(file);
  check(bl_loader_restore(loader, place, size));
}

static FILE *open_trace(const char *prefix, int rank) {
  char path[4096];
  snprintf(path, sizeof path, "%s.%d", prefix, rank);
  FILE *trace = fopen(path, "w");
  if (!trace) fail(path);
  return trace;
}

int main(int argc, char **argv) {
  if (argc < 3) return fputs("usage: mnist_mpi FOLDER CHECKPOINT [CRASH_STEP [TRACE]]\n", stderr), 2;
  int provided, rank, ranks;
  // The loader's threads make no MPI calls.
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  long crash_step = argc > 3 ? atol(argv[3]) : 0;
  FILE *trace = argc > 4 ? open_trace(argv[4], rank) : NULL;

  bl_dataset *dataset = open_mnist(argv[1], "train");
  bl_options options = BL_OPTIONS_INIT;
  options.batch_size = 31;
  options.workers = 1;
  options.shuffle = true;
  options.seed = 7;
  options.rank = rank;
  options.world_size = ranks;
  bl_loader *loader;
  check(bl_loader_new(dataset, &options, &loader));
  bl_dataset_free(dataset);
  resume(loader, argv[2]);

  bl_batch *batch;
  bl_status status;
  for (long step = 1; (status = bl_loader_next(loader, &batch)) == BL_OK; step++) {
    evaluate(model, batch, ascent);
    for (size_t row = 0; trace && row < bl_batch_valid(batch); row++) {
      fprintf(trace, "%ld %" PRIu64 "\n", step, bl_batch_indices(batch)[row]);
    }
    if (trace) fflush(trace);
    bl_batch_free(batch);
    MPI_Allreduce(MPI_IN_PLACE, ascent, PARAMETERS, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    learn(model, ascent);
    // Any rank's checkpoint serves all ranks.
    if (rank == 0 && step % STEPS_PER_SAVE == 0) save(loader, argv[2]);
    if (step == crash_step) raise(SIGKILL);
  }
  check(status);
  if (rank == 0) {
    save(loader, argv[2]);
    print_accuracy(model, argv[1]);
  }
  bl_loader_free(loader);
  if (trace) fclose(trace);
  return MPI_Finalize();
}
