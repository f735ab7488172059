// A thread that runs a region and ends does not become libomp's, which would break the next `nowait` region.
#include "check.h"
#include <thread>

#pragma omp begin declare target
static int one() { return 1; }
static int (*volatile through_a_pointer)() = one;
#pragma omp end declare target

static void run_a_nowait_region() {
  int input = 1, threads = 0;
#pragma omp target nowait map(to : input) map(from : threads)
  threads = (omp_get_num_threads() > 0) + input--;
#pragma omp taskwait
  CHECK(threads == 2 && input == 1);
}

int main() {
  int result = 0;
  run_a_nowait_region();
  std::thread([&result] {
#pragma omp target device(0) map(from : result)
    {
      int *volatile boxed = new int(through_a_pointer());
      result = *boxed;
      delete boxed;
    }
  }).join();
  run_a_nowait_region();
  CHECK(result == 1);
}
