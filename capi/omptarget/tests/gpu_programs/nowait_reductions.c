// Reductions that libomp only ever polls, four at a time. An argument says how many.
#include "../programs/check.h"

int main(int count, char **arguments) {
  int rounds = count > 1 ? atoi(arguments[1]) : 24;
  long sums[4] = {0};
  for (int round = 0; round < rounds; round++) {
    long *sum = &sums[round % 4];
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(8) nowait depend(inout : *sum) \
    map(sum[0 : 1]) reduction(+ : sum[0 : 1])
    for (int i = 0; i < 40; i++) sum[0] += omp_is_initial_device() ? 0 : i;
  }
#pragma omp taskwait
  for (int each = 0; each < 4; each++) CHECK(sums[each] == 780L * (rounds / 4));
  printf("%ld\n", sums[0]);
}
