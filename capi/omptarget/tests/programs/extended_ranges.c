// llvm-fails: it leaves out a base above its section, and looks only at the nearest mappings
// A pointer between a section and the section's base matches that section.
#include "check.h"

static int store[100];

static int *seen_by_a_region(int *pointer) {
  uintptr_t seen = 0;
#pragma omp target map(from : seen)
  seen = (uintptr_t)pointer;
  return (int *)seen;
}

static int *on_device(int index) { return omp_get_mapped_ptr(&store[index], 0); }

static void a_base_above_its_section_matches(void) {
  int *top = store + 64;
#pragma omp target data map(tofrom : top[-16 : 8])
  {
#pragma omp target
    top[-9] = 9;
    CHECK(store[55] == 0 && !present(top));
    CHECK(seen_by_a_region(store + 56) == on_device(55) + 1);
    CHECK(seen_by_a_region(top + 1) == top + 1 && seen_by_a_region(store + 47) == store + 47);
  }
  CHECK(store[55] == 9 && seen_by_a_region(top) == top);
}

static void a_range_reaches_past_other_mappings(void) {
  int *low = store + 10, *middle = store + 40;
#pragma omp target data map(to : low[70 : 10])
#pragma omp target data map(to : middle[0 : 10])
  {
    CHECK(seen_by_a_region(low) == on_device(80) - 70);
    CHECK(seen_by_a_region(store + 30) == on_device(80) - 50);
    CHECK(seen_by_a_region(middle + 1) == on_device(41));
    CHECK(seen_by_a_region(low - 1) == low - 1);
  }
}

static void use_device_ptr_and_attachment_match_too(void) {
  struct { int *top; } stack = {store + 64};
  int *top = stack.top, *expected;
#pragma omp target data map(to : top[-16 : 16])
  {
    expected = on_device(63) + 1;
#pragma omp target data use_device_ptr(top)
    CHECK(top == expected);
#pragma omp target map(to : stack, stack.top[0 : 0])
    stack.top[-1] = 7;
    CHECK(store[63] == 0 && device_value(&store[63]) == 7);
  }
}

int main(void) {
  a_base_above_its_section_matches();
  a_range_reaches_past_other_mappings();
  use_device_ptr_and_attachment_match_too();
}
