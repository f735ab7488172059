// Data moves when a count leaves or reaches zero, unless a modifier says otherwise.
#include "check.h"

static void only_the_first_entry_and_last_exit_copy(void) {
  int x = 1;
#pragma omp target enter data map(to : x)
  x = 2;
#pragma omp target enter data map(to : x)
  CHECK(device_value(&x) == 1);
#pragma omp target map(tofrom : x)
  x += 10;
  CHECK(x == 2);
#pragma omp target exit data map(from : x)
  CHECK(x == 2 && present(&x));
#pragma omp target exit data map(from : x)
  CHECK(x == 11 && !present(&x));
}

static void always_copies_whatever_the_count(void) {
  int x = 1;
#pragma omp target enter data map(to : x)
  x = 2;
#pragma omp target map(always, to : x)
  x += 10;
  CHECK(x == 2 && device_value(&x) == 12);
#pragma omp target map(always, from : x)
  x += 10;
  CHECK(x == 22);
#pragma omp target exit data map(release : x)
  CHECK(!present(&x));
}

static void delete_ignores_the_count_and_copies_nothing(void) {
  int x = 1;
  for (int i = 0; i < 3; i++) {
#pragma omp target enter data map(to : x)
  }
  x = 2;
#pragma omp target exit data map(delete : x)
  CHECK(x == 2 && !present(&x));
}

static void absent_data_is_ignored_by_exit_and_update(void) {
  int x = 1;
#pragma omp target exit data map(always, from : x)
#pragma omp target update to(x)
#pragma omp target update from(x)
  CHECK(x == 1 && !present(&x));
}

static void present_accepts_mapped_data(void) {
  int a[8] = {0, 1, 2, 3};
#pragma omp target data map(to : a)
  {
#pragma omp target map(present, tofrom : a[2 : 2])
    a[2] += a[3];
    CHECK(a[2] == 2);
#pragma omp target update from(present : a[2 : 1])
    CHECK(a[2] == 5);
  }
  CHECK(!present(a));
}

static void close_maps_as_usual(void) {
  int x = 1;
#pragma omp target data map(close, tofrom : x)
  {
#pragma omp target map(close, tofrom : x)
    x = 2;
    CHECK(x == 1);
  }
  CHECK(x == 2);
}

static void held_data_survives_release_and_delete(void) {
  int x = 1;
#pragma omp target data map(ompx_hold, tofrom : x)
  {
    x = 2;
#pragma omp target exit data map(from : x)
#pragma omp target exit data map(delete : x)
    CHECK(x == 2 && present(&x));
  }
  CHECK(x == 1 && !present(&x));
}

static void an_ordinary_count_outlives_a_hold(void) {
  int x = 1;
#pragma omp target data map(ompx_hold, tofrom : x)
  {
#pragma omp target enter data map(alloc : x)
    x = 2;
  }
  CHECK(x == 2 && present(&x));
#pragma omp target exit data map(from : x)
  CHECK(x == 1 && !present(&x));
}

static void a_false_if_clause_leaves_the_device_alone(void) {
  int x = 1;
#pragma omp target data map(to : x)
  {
#pragma omp target if (x == 0) map(tofrom : x)
    x = 2;
    CHECK(x == 2 && device_value(&x) == 1);
  }
}

int main(void) {
  only_the_first_entry_and_last_exit_copy();
  always_copies_whatever_the_count();
  delete_ignores_the_count_and_copies_nothing();
  absent_data_is_ignored_by_exit_and_update();
  present_accepts_mapped_data();
  close_maps_as_usual();
  held_data_survives_release_and_delete();
  an_ordinary_count_outlives_a_hold();
  a_false_if_clause_leaves_the_device_alone();
}
