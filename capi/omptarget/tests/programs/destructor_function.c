// llvm-fails: a device used from a destructor function segfaults
// clang unregisters the image from an exit handler, which runs before destructor functions do.
#define WITH_PROBE
#include "check.h"

static int kept = 1;
static void *block;

__attribute__((destructor)) static void devices_work_in_a_destructor_function(void) {
#pragma omp target exit data map(from : kept)
  CHECK(kept == 1);
  omp_target_free(block, 0);
  CHECK(works_on_a_copy(0));
}

int main(void) {
  CHECK(works_on_a_copy(0));
  block = omp_target_alloc(64, 0);
#pragma omp target enter data map(to : kept)
  kept = 2;
}
