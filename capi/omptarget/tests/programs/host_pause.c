// A pause of the host alone leaves OpenMP usable, after regions that ran on the library's threads.
#include "check.h"

// Inlined, so that the thread number that clang asks for once in `main` is used after each pause.
static inline __attribute__((always_inline)) void regions_in_a_team(void) {
  int sums[2] = {0, 0};
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; i++) {
    int sum = 0, on_host = 1;
#pragma omp target map(tofrom : sum, on_host)
    {
      on_host = omp_is_initial_device();
#pragma omp parallel reduction(+ : sum)
#pragma omp master
      sum += 7;
    }
    sums[i] = on_host ? -1 : sum;
  }
  CHECK(sums[0] == 7 && sums[1] == 7);
}

int main(void) {
  regions_in_a_team();
  CHECK(omp_pause_resource(omp_pause_soft, HOST) == 0);
  regions_in_a_team();
  for (int round = 0; round < 3; round++) {
    CHECK(omp_pause_resource(omp_pause_hard, HOST) == 0);
    CHECK(omp_get_max_threads() > 0);
    regions_in_a_team();
  }
}
