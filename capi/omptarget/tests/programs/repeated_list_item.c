// llvm-fails: an item in two map clauses of one construct is counted twice, so a copy is lost
// OpenMP 5.2, 5.8.3: a construct changes a reference count at most once.
#include "check.h"

static void one_construct_counts_once(void) {
  int x = 1;
#pragma omp target enter data map(to : x) map(alloc : x)
  x = 2;
#pragma omp target exit data map(from : x)
  CHECK(x == 1 && !present(&x));
}

static void both_directions_apply_in_either_order(void) {
  int x = 1;
#pragma omp target map(to : x) map(from : x)
  x += 1;
  CHECK(x == 2);
  x = 10;
#pragma omp target map(from : x) map(to : x)
  x += 1;
  CHECK(x == 11 && !present(&x));
}

int main(void) {
  both_directions_apply_in_either_order();
  one_construct_counts_once();
}
