// Reductions across teams, which go through the launch environment and its buffer.
#include "../programs/check.h"

int main(void) {
  // The last has more teams than the buffer has records, so they take turns.
  for (int teams = 1; teams < 2000; teams = teams * 32 + 1) {
    long sum = 5;
    int top = -1;
    double halves = 0;
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(teams < 100 ? 96 : 2) \
    reduction(+ : sum, halves) reduction(max : top)
    for (int i = 0; i < 5000; i++) sum += i, halves += 0.5, top = i % 977 > top ? i % 977 : top;
    CHECK(sum == 12497505 && top == 976 && halves == 2500);
    printf("%d teams: %ld %d %g\n", teams, sum, top, halves);
  }

  int bins[4] = {0};
#pragma omp target teams distribute num_teams(5) reduction(+ : bins[0 : 4]) map(bins)
  for (int i = 0; i < 100; i++) bins[i % 4] += i;
  CHECK(bins[0] == 1200 && bins[3] == 1275);
  printf("an array: %d %d\n", bins[1], bins[2]);
}
