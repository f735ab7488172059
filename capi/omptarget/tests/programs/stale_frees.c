// llvm-fails: a stale free releases a live mapping's storage
// stderr: is the runtime's
// stderr: is the runtime's
// stderr: is the runtime's
// No free by the program releases storage that the library holds.
#define WITH_PROBE
#include "check.h"
#include "memory_kinds.h"

enum { INTS = 16 };

// On a CPU device, the copy of such an array starts at its block's start.
static _Alignas(128) struct {
  char before[64];
  int values[INTS];
} kept, later;

static void the_mapping_is_whole(void) {
#pragma omp target data map(to : later.values)
  CHECK(device_value(&kept.values[3]) == 33);
}

int main(void) {
  CHECK(works_on_a_copy(0));
  int *values = kept.values;
  kept.values[3] = 33;
  void *stale = omp_target_alloc(sizeof kept.values, 0);
  omp_target_free(stale, 0);
#pragma omp target enter data map(to : values[0 : INTS])
  CHECK(omp_get_mapped_ptr(values, 0) == stale);
  omp_target_free(stale, 0);
  the_mapping_is_whole();
  omp_target_free((char *)stale + 4, 0);
  the_mapping_is_whole();
  llvm_omp_target_free_host(stale, 0);
  the_mapping_is_whole();
}
