// exit: failure
// stderr: arguments have version 9
// stderr: serves LLVM 21, 22 and 23
// llvm-fails: it guesses at the layout
// A region's arguments get a version that no compiler has, on their way to the library.
// flags: -Wl,--wrap=__tgt_target_kernel
#include "check.h"

int __real___tgt_target_kernel(void *, int64_t, int, int, void *, uint32_t *);

int __wrap___tgt_target_kernel(void *site, int64_t device, int teams, int threads, void *key, uint32_t *arguments) {
  arguments[0] = 9;
  return __real___tgt_target_kernel(site, device, teams, threads, key, arguments);
}

int main(void) {
  int value = 0;
#pragma omp target map(value)
  value++;
  CHECK(value == 1);
}
