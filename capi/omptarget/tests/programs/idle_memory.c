// llvm-fails: it has no pause for devices
// flags: -D_GNU_SOURCE
// Idle memory goes back by itself or on request, and a loop keeps what it reuses.
#define WITH_PROBE
#include "check.h"
#include <sys/resource.h>
#include <sys/wait.h>

enum { MIB = 1 << 20, LARGE = 128 * MIB, REUSED = 40 * MIB };

// The C library takes it out of the stack of the thread that gives memory back.
_Thread_local char large_thread_local[2 * MIB];

static char *data;
static long baseline;

static long kept_mib(void) { return (resident_kib() - baseline) / 1024; }

static void map_and_unmap(int device, long size) {
#pragma omp target data device(device) map(to : data[0 : size])
  ;
}

static long page_faults(void) {
  struct rusage usage;
  CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
  return usage.ru_minflt;
}

// The deadline only ends a failing run.
static void until_kept_is_below(long mib, void (*meanwhile)(void)) {
  for (double start = omp_get_wtime(); kept_mib() >= mib; meanwhile())
    CHECK(omp_get_wtime() - start < 60);
}

static void nap(void) { usleep(10000); }

static void reuse(void) { map_and_unmap(0, REUSED); }

static void a_pause_gives_memory_back_at_once(void) {
  map_and_unmap(0, LARGE);
  CHECK(omp_pause_resource(omp_pause_soft, 0) == 0 && kept_mib() < 16);
  void *block = omp_target_alloc(LARGE, 2);
  omp_target_memset(block, 1, LARGE, 2);
  omp_target_free(block, 2);
  CHECK(omp_pause_resource_all(omp_pause_soft) == 0 && kept_mib() < 16 && works_on_a_copy(2));
}

static void a_loop_keeps_only_what_it_reuses(void) {
  map_and_unmap(1, LARGE);
  map_and_unmap(0, LARGE);
  long before = page_faults();
  until_kept_is_below(REUSED / MIB + 40, reuse);
  CHECK(page_faults() - before < REUSED / 4096 / 4);
}

static void a_child_gives_its_memory_back_too(void) {
  int status = -1;
  pid_t child = fork();
  if (child == 0) {
    alarm(100);
    baseline = resident_kib();
    map_and_unmap(1, LARGE);
    until_kept_is_below(16, nap);
    exit(0);
  }
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(void) {
  data = memset(malloc(LARGE), 1, LARGE);
  CHECK(works_on_a_copy(0));
  baseline = resident_kib();
  a_pause_gives_memory_back_at_once();
  a_loop_keeps_only_what_it_reuses();
  a_child_gives_its_memory_back_too();
  until_kept_is_below(16, nap);
}
