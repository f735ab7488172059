// A firstprivate variable starts from the host's value and is the region's own.
#include "check.h"

// Also more arguments than there are registers.
static void scalars_of_every_type_arrive(void) {
  char c = -3;
  short s = -300;
  int i = -70000, right = 0;
  long long l = 1LL << 40;
  float f = 1.5f;
  double d = -2.25;
  long double wide = 3.125L;
  _Bool b = 1;
  unsigned u = 4000000000u;
#pragma omp target map(from : right)
  right = c == -3 && s == -300 && i++ == -70000 && l == 1LL << 40 && f == 1.5f && d == -2.25 &&
          wide == 3.125L && b && u == 4000000000u;
  CHECK(right && i == -70000);
}

static void small_and_large_arrays_arrive_together(void) {
  enum { LARGE = 50000 };
  static int large[LARGE];
  char odd[3] = {1, 2, 3};
  double small[2] = {4, 5};
  long sum = 0;
  for (int i = 0; i < LARGE; i++)
    large[i] = i;
#pragma omp target firstprivate(odd, small, large) map(tofrom : sum)
  {
    for (int i = 0; i < LARGE; i++)
      sum += large[i]--;
    sum += odd[2]++ + (long)small[1]++;
  }
  CHECK(sum == (long)LARGE * (LARGE - 1) / 2 + 8 && odd[2] == 3 && small[1] == 5 && large[9] == 9);
}

static void alignment_survives_an_odd_neighbour(void) {
  char odd[5] = {1};
  struct {
    _Alignas(64) double lanes[8];
  } wide = {{[7] = 2}};
  uintptr_t address = 1;
  double sum = 0;
#pragma omp target firstprivate(odd, wide) map(from : address, sum)
  {
    address = (uintptr_t)&wide;
    sum = odd[0] + wide.lanes[7];
  }
  CHECK(address % 64 == 0 && sum == 3);
}

static void a_mapped_copy_is_neither_read_nor_written(void) {
  int a[4] = {1}, seen = 0;
#pragma omp target data map(to : a)
  {
    a[0] = 2;
#pragma omp target firstprivate(a) map(from : seen)
    seen = a[0]++;
    CHECK(seen == 2 && a[0] == 2 && device_value(a) == 1);
  }
  CHECK(!present(a));
}

static void a_variable_length_array_arrives(int length) {
  int a[length], seen = 0;
  for (int i = 0; i < length; i++)
    a[i] = i;
#pragma omp target firstprivate(a) map(from : seen)
  seen = a[length - 1]++;
  CHECK(seen == length - 1 && a[length - 1] == length - 1);
}

int main(void) {
  scalars_of_every_type_arrive();
  small_and_large_arrays_arrive_together();
  alignment_survives_an_odd_neighbour();
  a_mapped_copy_is_neither_read_nor_written();
  a_variable_length_array_arrives(300);
}
