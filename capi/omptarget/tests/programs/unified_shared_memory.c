// With unified shared memory a region works on the host's storage, unless `close` asks for a copy.
#include "check.h"

#pragma omp requires unified_shared_memory

int global = 1, linked = 2;
#pragma omp declare target enter(global)
#pragma omp declare target link(linked)

static void unmapped_pointers_are_usable(void) {
  int value = 1, *inner = &value, **outer = &inner, on_host = 1;
#pragma omp target map(from : on_host)
  {
    **outer += 1;
    on_host = omp_is_initial_device();
  }
  CHECK(!on_host && value == 2);
}

static void mapping_makes_no_copy(void) {
  int a[4] = {1};
#pragma omp target data map(to : a)
  {
    a[0] = 2;
#pragma omp target map(to : a)
    a[1] = a[0];
    CHECK(a[1] == 2);
  }
}

static void globals_are_shared(void) {
  global = 10;
  linked = 20;
#pragma omp target
  global += linked++;
  CHECK(global == 30 && linked == 21);
}

static void close_makes_a_copy(void) {
  int a[4] = {1};
#pragma omp target data map(close, tofrom : a)
  {
#pragma omp target
    a[0] = 2;
    CHECK(a[0] == 1);
  }
  CHECK(a[0] == 2);
}

int main(void) {
  unmapped_pointers_are_usable();
  mapping_makes_no_copy();
  globals_are_shared();
  close_makes_a_copy();
}
