// The clauses that hand device addresses to the host, and take them back.
#include "check.h"

static void use_device_ptr_gives_the_mapped_address(void) {
  int a[8] = {0}, *p = a + 2;
#pragma omp target data map(tofrom : a)
#pragma omp target data use_device_ptr(p)
  {
    CHECK(p != a + 2 && p == omp_get_mapped_ptr(a + 2, 0));
#pragma omp target is_device_ptr(p)
    p[1] = 5;
    CHECK(a[3] == 0);
  }
  CHECK(p == a + 2 && a[3] == 5);
}

static void use_device_ptr_sees_a_map_on_the_same_construct(void) {
  int a[8] = {0}, *p = a;
#pragma omp target data map(to : p[4 : 4]) use_device_ptr(p)
  CHECK(p != a && p + 4 == omp_get_mapped_ptr(a + 4, 0));
}

static void use_device_addr_names_the_device_copy(void) {
  int a[4] = {1, 2, 3, 4}, x = 10, *host_a = a, *host_x = &x;
#pragma omp target data map(tofrom : a) map(to : x) use_device_addr(a, x)
  {
    CHECK(&x != host_x && &x == omp_get_mapped_ptr(host_x, 0) && a == omp_get_mapped_ptr(host_a, 0));
#pragma omp target has_device_addr(a, x)
    a[3] += x;
    CHECK(host_a[3] == 4);
  }
  CHECK(a[3] == 14);
}

static void use_device_addr_takes_a_section(void) {
  int a[8] = {0}, *p = a;
#pragma omp target data map(to : a)
#pragma omp target data use_device_addr(p[2 : 4])
  CHECK(&p[2] != &a[2] && &p[2] == omp_get_mapped_ptr(&a[2], 0));
}

static void is_device_ptr_passes_an_allocation_unchanged(void) {
  int *block = omp_target_alloc(4 * sizeof(int), 0), value = 0;
#pragma omp target is_device_ptr(block)
  block[3] = 9;
  CHECK(omp_target_memcpy(&value, block, sizeof value, 0, 3 * sizeof(int), HOST, 0) == 0 && value == 9);
  omp_target_free(block, 0);
}

int main(void) {
  use_device_ptr_gives_the_mapped_address();
  use_device_ptr_sees_a_map_on_the_same_construct();
  use_device_addr_names_the_device_copy();
  use_device_addr_takes_a_section();
  is_device_ptr_passes_an_allocation_unchanged();
}
