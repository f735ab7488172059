// llvm-fails: a linked global stays attached to a freed copy
#include "check.h"
#pragma omp requires unified_shared_memory

int linked[64];
#pragma omp declare target link(linked)

int main(void) {
#pragma omp target map(close, to : linked)
  linked[0] = 1;
  CHECK(linked[0] == 0);
#pragma omp target map(tofrom : linked)
  linked[0] = 2;
  CHECK(linked[0] == 2);
}
