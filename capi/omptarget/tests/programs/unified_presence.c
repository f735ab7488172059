// llvm-fails: with unified memory it keeps no account of what is mapped
#include "check.h"
#pragma omp requires unified_shared_memory

int table[64], linked[4];
static int hidden[9];
#pragma omp declare target enter(table, hidden) link(linked)

static void what_is_mapped_is_present_in_place(void) {
  int a[8] = {0};
  CHECK(!present(a));
#pragma omp target enter data map(to : a[2 : 4])
#pragma omp target enter data map(alloc : a[2 : 4])
  CHECK(present(&a[5]) && !present(&a[6]) && omp_get_mapped_ptr(&a[3], 0) == &a[3]);
#pragma omp target exit data map(release : a[2 : 4])
  CHECK(present(&a[2]));
#pragma omp target exit data map(from : a[2 : 4])
  CHECK(!present(&a[2]));
}

static void overlapping_maps_all_end(void) {
  static int a[100];
#pragma omp target enter data map(to : a[0 : 10])
#pragma omp target enter data map(to : a[0 : 100])
#pragma omp target enter data map(to : a[50 : 10])
#pragma omp target enter data map(to : a[40 : 40])
#pragma omp target exit data map(from : a[0 : 100])
#pragma omp target exit data map(from : a[50 : 10])
#pragma omp target exit data map(from : a[0 : 10])
#pragma omp target exit data map(from : a[40 : 40])
  for (int i = 0; i < 100; i++)
    CHECK(!present(&a[i]));
}

static void globals_are_present_to_their_last_byte(void) {
#pragma omp target
  table[63] = hidden[8] = linked[0];
  CHECK(present(table) && present(&table[63]) && present(&hidden[8]) && !present(linked));
#pragma omp target exit data map(delete : table)
  CHECK(present(table));
}

static void close_inside_a_mapping_makes_no_copy(void) {
  int a[8] = {0};
#pragma omp target data map(from : a)
#pragma omp target map(close, alloc : a[1 : 7])
  a[1] = 9;
  CHECK(a[1] == 9);
}

// The host's pointer could not be attached to a copy, and the copy would overwrite the result.
static void close_behind_a_shared_pointer_loses_no_write(void) {
  int a[4] = {0};
  struct { int *p; } s = {a};
#pragma omp target map(tofrom : s) map(close, tofrom : s.p[0 : 4])
  s.p[1] = 5;
  CHECK(a[1] == 5 && s.p == a);
}

static void nothing_is_refused_that_the_device_can_reach(void) {
  int a[8] = {0};
#pragma omp target data map(to : a[0 : 2])
#pragma omp target map(present, tofrom : a)
  a[7] = 1;
#pragma omp target update from(present : a)
  CHECK(a[7] == 1 && !present(a));
}

int main(void) {
  what_is_mapped_is_present_in_place();
  overlapping_maps_all_end();
  globals_are_present_to_their_last_byte();
  close_inside_a_mapping_makes_no_copy();
  close_behind_a_shared_pointer_loses_no_write();
  nothing_is_refused_that_the_device_can_reach();
}
