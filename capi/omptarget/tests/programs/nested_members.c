// llvm-fails: nested members of one struct do not share a block
// clang sizes the parent entry for the first member only, so the library must widen it to cover the rest.
#include "check.h"

struct outer {
  int head;
  struct {
    int a, b[32], c;
  } inner;
  int tail;
};

static void all_nested_members_are_mapped(void) {
  struct outer o = {.inner = {.a = 1, .b = {[31] = 2}, .c = 3}};
#pragma omp target data map(to : o.inner.a, o.inner.b) map(tofrom : o.inner.c)
  {
    CHECK(present(&o.inner.a) && present(&o.inner.b[31]) && present(&o.inner.c));
    char *first = omp_get_mapped_ptr(&o.inner.a, 0), *last = omp_get_mapped_ptr(&o.inner.c, 0);
    CHECK(last - first == (char *)&o.inner.c - (char *)&o.inner.a);
#pragma omp target map(alloc : o.inner.a, o.inner.b, o.inner.c)
    o.inner.c += o.inner.a++ + o.inner.b[31];
    CHECK(o.inner.c == 3);
  }
  CHECK(o.inner.a == 1 && o.inner.c == 6 && !present(&o.inner.a) && !present(&o.inner.c));
}

int main(void) { all_nested_members_are_mapped(); }
