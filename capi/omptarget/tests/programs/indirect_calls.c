// A host function pointer, called in a region, runs the device's version of the function.
#include "check.h"

int base = 100;
#pragma omp declare target enter(base)

int add(int x) { return base + x; }
int subtract(int x) { return base - x; }
#pragma omp declare target enter(add, subtract) indirect

static int call_on(int device, int (*function)(int)) {
  int result = 0;
#pragma omp target device(device) map(from : result)
  result = function(1);
  return result;
}

int main(void) {
  base = 200;
#pragma omp target update to(base) device(1)
  base = 0;
  CHECK(call_on(0, add) == 101 && call_on(0, subtract) == 99);
  CHECK(call_on(1, add) == 201 && call_on(1, subtract) == 199);
}
