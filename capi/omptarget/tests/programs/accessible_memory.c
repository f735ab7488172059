// llvm-fails: omp_target_is_accessible denies host memory under unified shared memory
#include "check.h"

#pragma omp requires unified_shared_memory

int main(void) {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  CHECK(!on_host);
  CHECK(omp_target_is_accessible(&on_host, sizeof on_host, 0));
}
