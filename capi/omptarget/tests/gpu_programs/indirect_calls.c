// A kernel calls through the host's address of a function, and reaches the device's copy.
#include "../programs/check.h"

int twice(int x) { return 2 * x + omp_is_initial_device(); }
int square(int x) { return x * x + omp_is_initial_device(); }
int negate(int x) { return -x + omp_is_initial_device(); }
#pragma omp declare target enter(twice, square, negate) indirect

typedef int (*Function)(int);

#pragma omp begin declare target
void *__llvm_omp_indirect_call_lookup(void *);

// clang 22 leaves the translation to the program. The device runtime has the table for it.
static Function on_this_device(Function function) {
#ifdef __NVPTX__
  function = __llvm_omp_indirect_call_lookup(function);
#endif
  return function;
}
#pragma omp end declare target

int main(void) {
  Function functions[] = {square, negate, twice};
  int results[3];
#pragma omp target teams distribute parallel for map(to : functions) map(from : results)
  for (int i = 0; i < 3; i++) results[i] = on_this_device(functions[i])(7);
  CHECK(results[0] == 49 && results[1] == -7 && results[2] == 14);
  printf("%d %d %d\n", results[0], results[1], results[2]);
}
