// Kernels of each mode compute the right values on copies of the data.
#include "../programs/check.h"

enum { N = 300 };

// The compiler cannot see through it, so its caller stays a generic kernel.
#pragma omp begin declare target
__attribute__((noinline, optnone)) static void fill_row(int *row, int base) {
#pragma omp parallel for num_threads(40)
  for (int i = 0; i < 50; i++) row[i] = base + i;
}
#pragma omp end declare target

static long sum(const int *values) {
  long total = 0;
  for (int i = 0; i < N; i++) total += values[i] * (i % 7 + 1);
  return total;
}

int main(void) {
  int in[N], out[N], shape[3];
  for (int i = 0; i < N; i++) in[i] = i;

#pragma omp target teams distribute parallel for map(to : in) map(from : out, shape)
  for (int i = 0; i < N; i++) {
    out[i] = 3 * in[i]++;
    if (i == 0) shape[0] = omp_get_num_teams(), shape[1] = omp_get_num_threads(), shape[2] = omp_is_initial_device();
  }
  CHECK(out[299] == 897 && in[299] == 299 && shape[2] == 0);
  printf("SPMD: %ld, on %d teams of %d\n", sum(out), shape[0], shape[1]);

#pragma omp target teams distribute thread_limit(64) map(from : out)
  for (int row = 0; row < N / 50; row++) fill_row(out + 50 * row, 1000 * row);
  CHECK(out[299] == 5049);
  printf("generic: %ld\n", sum(out));

  double scale = 1.5;
  int table[4] = {1, 2, 3, 4};
#pragma omp target firstprivate(table) map(tofrom : out) thread_limit(64)
  {
    int shared = table[3]++;
#pragma omp parallel num_threads(64)
    {
#pragma omp for schedule(static, 7)
      for (int i = 0; i < N; i++) out[i] = scale * i + shared;
#pragma omp single
      out[0] = omp_get_num_threads();
    }
  }
  CHECK(out[100] == 154 && out[0] == 64 && table[3] == 4);
  printf("one team: %ld\n", sum(out));
}
