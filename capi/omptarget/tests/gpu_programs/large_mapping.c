// An array that is larger than a staging buffer is mapped twice.
#include "../programs/check.h"

enum { COUNT = 10 << 20 };

int main(void) {
  int *values = calloc(COUNT, sizeof(int));
  values[COUNT - 1] = 1;
  for (int round = 0; round < 2; round++) {
#pragma omp target map(values[0 : COUNT])
    values[0] += values[COUNT - 1]++;
  }
  CHECK(values[0] == 3);
  printf("%d\n", values[COUNT - 1]);
  free(values);
}
