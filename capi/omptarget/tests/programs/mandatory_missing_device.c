// exit: failure
// With OMP_TARGET_OFFLOAD=MANDATORY a region may not fall back to the host.
#include <omp.h>

int main(void) {
  int x = 0;
#pragma omp target device(omp_get_num_devices() + 3) map(tofrom : x)
  x = 1;
}
