// Array sections: partial, adjacent, zero-length, multi-dimensional and strided.
#include "check.h"

static void a_section_maps_exactly_its_elements(void) {
  int a[8] = {0, 1, 2, 3, 4, 5, 6, 7};
#pragma omp target data map(tofrom : a[2 : 4])
  {
    CHECK(!present(&a[1]) && present(&a[2]) && present(&a[5]) && !present(&a[6]));
#pragma omp target map(tofrom : a[3 : 2])
    a[4] += a[3];
    CHECK(a[4] == 4);
    a[1] = a[6] = -1;
  }
  CHECK(a[1] == -1 && a[4] == 7 && a[6] == -1);
}

static void adjacent_sections_are_counted_apart(void) {
  int a[8] = {0}, *low = a, *high = a + 4;
#pragma omp target enter data map(to : low[0 : 4])
#pragma omp target enter data map(to : high[0 : 4])
#pragma omp target exit data map(release : low[0 : 4])
  CHECK(!present(&a[3]) && present(&a[4]));
#pragma omp target exit data map(release : high[0 : 4])
}

static void a_zero_length_section_finds_data_but_maps_none(void) {
  int a[8] = {0}, *p = a + 3, none = 0;
#pragma omp target data map(to : p[0 : none])
  CHECK(!present(p));
#pragma omp target data map(to : a)
  {
#pragma omp target map(tofrom : p[0 : none])
    p[1] = 1;
#pragma omp target
    p[2] = 2;
    CHECK(a[4] == 0 && a[5] == 0 && device_value(&a[4]) == 1 && device_value(&a[5]) == 2);
  }
  CHECK(!present(a));
}

static void an_implicit_map_uses_the_part_that_is_present(void) {
  int a[16] = {0};
#pragma omp target data map(tofrom : a[4 : 4])
  {
#pragma omp target
    a[5] = 1;
    CHECK(a[5] == 0);
  }
  CHECK(a[5] == 1 && !present(&a[5]));
}

static void whole_rows_are_one_section(void) {
  int m[4][3] = {{0}, {1, 2, 3}};
#pragma omp target data map(tofrom : m[1 : 2][0 : 3])
  {
    CHECK(!present(&m[0][2]) && present(&m[2][2]) && !present(&m[3][0]));
#pragma omp target map(alloc : m[1 : 2][0 : 3])
    m[2][2] = m[1][2];
  }
  CHECK(m[2][2] == 3);
}

static void a_strided_update_skips_the_elements_between(void) {
  int a[12] = {0};
#pragma omp target data map(to : a)
  {
    for (int i = 0; i < 12; i++)
      a[i] = 1;
#pragma omp target update to(a[0 : 4 : 3])
    for (int i = 0; i < 12; i++) {
      CHECK(device_value(&a[i]) == (i % 3 == 0));
      a[i] = 7;
    }
#pragma omp target update from(a[0 : 6 : 2])
    for (int i = 0; i < 12; i++)
      CHECK(a[i] == (i % 2 ? 7 : i % 3 == 0));
  }
}

int main(void) {
  a_section_maps_exactly_its_elements();
  adjacent_sections_are_counted_apart();
  a_zero_length_section_finds_data_but_maps_none();
  an_implicit_map_uses_the_part_that_is_present();
  whole_rows_are_one_section();
  if (HAS_STEPS_IN_ONE_DIMENSION) a_strided_update_skips_the_elements_between();
}
