// llvm-fails: after omp_target_free of host memory, a later host allocation returns null
#define WITH_PROBE
#include "check.h"
#include "memory_kinds.h"

static void omp_target_free_takes(void *(*allocate)(size_t, int)) {
  long before = resident_kib();
  for (int round = 0; round < 400; round++) {
    size_t size = round % 2 ? 1 << 20 : 256;
    void *block = allocate(size, 0);
    CHECK(block != NULL);
    omp_target_memset(block, 1, size, 0);
    omp_target_free(block, 0);
  }
  CHECK(resident_kib() - before < 64 * 1024);
}

int main(void) {
  CHECK(works_on_a_copy(0));
  omp_target_free_takes(llvm_omp_target_alloc_host);
  omp_target_free_takes(llvm_omp_target_alloc_shared);
  omp_target_free_takes(llvm_omp_target_alloc_device);
}
