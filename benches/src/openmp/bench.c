// Prints `KEY NANOSECONDS` for each kind of work, on whichever libomptarget is loaded.
// With the argument `once` it runs one region and exits, for measuring start-up and resident memory.
#include <omp.h>
#include <pthread.h>
#include <string.h>

enum { INTS = 16, CROWD = 100000, LARGE = 64 << 20, BATCH = 64 };

static int a[INTS], b[INTS], c[INTS], d[INTS], e[INTS], f[INTS], g[INTS], h[INTS];
static char *large;
static size_t block_size;

TIMED(empty_region) {
#pragma omp target
  {}
}

TIMED(one_array) {
#pragma omp target map(tofrom : a)
  a[0]++;
}

TIMED(eight_arrays) {
#pragma omp target map(tofrom : a, b, c, d, e, f, g, h)
  a[0]++, b[0]++, c[0]++, d[0]++, e[0]++, f[0]++, g[0]++, h[0]++;
}

TIMED(enter_and_exit) {
#pragma omp target enter data map(to : a)
#pragma omp target exit data map(from : a)
}

TIMED(update) {
#pragma omp target update to(a)
}

TIMED(allocate_and_free) {
  void *block = omp_target_alloc(block_size, 0);
  require(block != NULL, "omp_target_alloc failed");
  omp_target_free(block, 0);
}

TIMED(large_copy) {
#pragma omp target update to(large[0 : LARGE])
#pragma omp target update from(large[0 : LARGE])
}

TIMED(nowait_batch) {
  for (int i = 0; i < BATCH; i++) {
#pragma omp target map(tofrom : a) nowait depend(inout : a)
    a[0]++;
  }
#pragma omp taskwait
}

TIMED(compute_kernel) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < 4000000; i++)
    sum += 1 / (1.0 + i);
  require(sum > 15 && sum < 16, "the compute kernel's sum is wrong");
}

struct contender {
  pthread_barrier_t *start;
  long count;
  double elapsed;
};

static void *contend(void *argument) {
  struct contender *self = argument;
  allocate_and_free_once();
  pthread_barrier_wait(self->start);
  self->elapsed = allocate_and_free(self->count);
  return NULL;
}

// Plain threads, because libomp's would go on spinning during later measurements.
static double allocate_and_free_on_two_threads(long count) {
  pthread_barrier_t start;
  pthread_t thread;
  struct contender mine = {&start, count, 0}, other = mine;
  pthread_barrier_init(&start, NULL, 2);
  require(pthread_create(&thread, NULL, contend, &other) == 0, "cannot start a thread");
  contend(&mine);
  pthread_join(thread, NULL);
  pthread_barrier_destroy(&start);
  return (mine.elapsed + other.elapsed) / 2;
}

static void report_allocations(void) {
  block_size = 256;
  report("alloc_256b", allocate_and_free, 1);
  report("alloc_256b_two_threads", allocate_and_free_on_two_threads, 1);
  block_size = 64 << 10;
  report("alloc_64kib", allocate_and_free, 1);
  block_size = 16 << 20;
  report("alloc_16mib", allocate_and_free, 1);
}

static void report_present_data(void) {
  int *crowd = calloc(CROWD, sizeof a);
  require(crowd != NULL, "out of memory");
#pragma omp target data map(to : a, b, c, d, e, f, g, h)
  {
    report("update_64b", update, 1);
    report("region_8_present", eight_arrays, 1);
    for (int i = 0; i < CROWD; i++) {
#pragma omp target enter data map(alloc : crowd[i * INTS : INTS])
    }
    report("region_8_present_among_100000", eight_arrays, 1);
    for (int i = 0; i < CROWD; i++) {
#pragma omp target exit data map(delete : crowd[i * INTS : INTS])
    }
  }
  free(crowd);
}

static void report_large_copy(void) {
  large = malloc(LARGE);
  require(large != NULL, "out of memory");
  memset(large, 1, LARGE);
#pragma omp target data map(alloc : large[0 : LARGE])
  report("copy_64mib_to_and_from", large_copy, 1);
  free(large);
}

static void print_peak_resident_memory(void) {
  FILE *status = fopen("/proc/self/status", "r");
  char line[256];
  long kib;
  while (status && fgets(line, sizeof line, status))
    if (sscanf(line, "VmHWM: %ld", &kib) == 1)
      printf("resident %ld\n", kib);
}

int main(int argc, char **argv) {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  require(!on_host, "regions run on the host; check OMP_TARGET_OFFLOAD and the library");
  if (argc > 1) {
    require(strcmp(argv[1], "once") == 0, "the only argument is `once`");
    print_peak_resident_memory();
    return 0;
  }
  report("region_empty", empty_region, 1);
  report("region_1_array", one_array, 1);
  report("region_8_arrays", eight_arrays, 1);
  report("enter_exit_data", enter_and_exit, 1);
  report_allocations();
  report_present_data();
  report_large_copy();
  // Last, because these leave libomp's threads spinning.
  report("compute_kernel", compute_kernel, 1);
  report("region_nowait", nowait_batch, BATCH);
}
