// On NVIDIA's GPUs these are the driver's.
#include "../programs/check.h"

int main(void) {
  int total = 0;
#pragma omp target map(total)
  {
    int *squares = malloc(64 * sizeof(int));
#pragma omp parallel for num_threads(64)
    for (int i = 0; i < 64; i++) squares[i] = i * i;
    for (int i = 0; i < 64; i++) total += squares[i];
    printf("%s %d %.2f on the device: %d\n", "total", total, total / 64.0, !omp_is_initial_device());
    free(squares);
  }
  CHECK(total == 85344);
}
