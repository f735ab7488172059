// llvm-fails: omp_target_alloc on a device that does not exist aborts
// stderr: no device 5
// stderr: no device 1000
#define WITH_PROBE
#include "check.h"

int main(void) {
  CHECK(omp_target_alloc(64, HOST + 1) == NULL);
  CHECK(omp_target_alloc(64, 1000) == NULL);
  CHECK(omp_target_alloc(SIZE_MAX, 0) == NULL);
  CHECK(omp_target_alloc(SIZE_MAX / 2, 0) == NULL);
  CHECK(works_on_a_copy(0));
}
