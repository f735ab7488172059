// llvm-fails: nested members of a mapper do not share a block
#include "check.h"

struct aligned {
  int skipped, a;
  _Alignas(16) float v[4];
};
#pragma omp declare mapper(struct aligned s) map(s.a, s.v)

struct nested {
  int head;
  struct {
    int a, b[32], c;
  } inner;
};
#pragma omp declare mapper(struct nested s) map(s.inner.a, s.inner.c)

struct list {
  int count, *values;
};
#pragma omp declare mapper(struct list s) map(s, s.values[0 : s.count])

int main(void) {
  struct aligned aligned = {0};
  uintptr_t address = 0;
#pragma omp target map(aligned) map(from : address)
  address = (uintptr_t)&aligned.v;
  CHECK(address % 16 == 0 && address != (uintptr_t)&aligned.v);

  struct list empty = {0, NULL};
#pragma omp target enter data map(to : empty)
#pragma omp target map(present, alloc : empty)
  empty.count = 5;
  CHECK(empty.count == 0 && device_value(&empty.count) == 5);

  struct nested nested = {0};
#pragma omp target map(nested)
  nested.inner.a = 1, nested.inner.c = 2;
  CHECK(nested.inner.a == 1 && nested.inner.c == 2);
}
