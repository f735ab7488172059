// An attached pointer holds a device address on the device, and never brings it back to the host.
#include "check.h"

struct vector {
  int length;
  int *data;
};

static void *device_pointer(const void *host) {
  void *value = NULL, *copy = omp_get_mapped_ptr(host, 0);
  CHECK(copy && omp_target_memcpy(&value, copy, sizeof value, 0, 0, HOST, 0) == 0);
  return value;
}

static void the_host_pointer_is_restored_on_exit(void) {
  int data[4] = {1, 2, 3, 4};
  struct vector v = {4, data};
  uintptr_t seen = 0;
#pragma omp target map(tofrom : v, v.data[0 : 4]) map(from : seen)
  {
    seen = (uintptr_t)v.data;
    v.data[3] += v.length++;
  }
  CHECK(seen != (uintptr_t)data && v.data == data && v.length == 5 && data[3] == 8);
  CHECK(!present(&v) && !present(data));
}

static void copies_in_either_direction_spare_an_attached_pointer(void) {
  int data[4] = {0};
  struct vector v = {4, data};
#pragma omp target data map(to : v, v.data[0 : 4])
  {
    void *attached = omp_get_mapped_ptr(data, 0);
    v.length = 3;
#pragma omp target update to(v)
    CHECK(device_value(&v.length) == 3 && device_pointer(&v.data) == attached);
    v.length = 0;
#pragma omp target update from(v)
    CHECK(v.length == 3 && v.data == data);
#pragma omp target data map(always, tofrom : v)
    CHECK(device_pointer(&v.data) == attached);
    CHECK(v.data == data);
  }
}

static void a_lower_bound_keeps_the_host_indices(void) {
  int data[16] = {[9] = 5};
  struct vector v = {16, data};
#pragma omp target map(to : v) map(tofrom : v.data[8 : 4])
  v.data[11] = v.data[9] + 1;
  CHECK(data[11] == 6);
}

static void a_section_does_not_map_its_base_pointer(void) {
  int data[4] = {0}, *p = data;
#pragma omp target data map(to : p[0 : 4])
  CHECK(present(data) && !present(&p));
}

static void rows_attach_to_a_mapped_array_of_pointers(void) {
  int cells[3][2] = {{1, 2}, {3, 4}, {5, 6}}, *rows[3] = {cells[2], cells[0], cells[1]};
#pragma omp target enter data map(to : rows)
  for (int i = 0; i < 3; i++) {
#pragma omp target enter data map(to : rows[i][0 : 2])
  }
#pragma omp target
  for (int i = 0; i < 3; i++)
    rows[i][1] += 10 * i;
  CHECK(cells[0][1] == 2);
  for (int i = 0; i < 3; i++) {
#pragma omp target exit data map(from : rows[i][0 : 2])
  }
#pragma omp target exit data map(from : rows)
  CHECK(cells[2][1] == 6 && cells[0][1] == 12 && cells[1][1] == 24);
  CHECK(rows[0] == cells[2] && rows[2] == cells[1] && !present(rows));
}

static void an_attachment_ends_with_its_mapping(void) {
  int data[4] = {0}, other = 0;
  struct vector v = {4, data};
#pragma omp target enter data map(to : v, v.data[0 : 4])
#pragma omp target exit data map(release : v, v.data[0 : 4])
  v.data = &other;
#pragma omp target data map(tofrom : v)
  CHECK(device_pointer(&v.data) == &other);
  CHECK(v.data == &other);
}

int main(void) {
  the_host_pointer_is_restored_on_exit();
  copies_in_either_direction_spare_an_attached_pointer();
  a_lower_bound_keeps_the_host_indices();
  a_section_does_not_map_its_base_pointer();
  rows_attach_to_a_mapped_array_of_pointers();
  an_attachment_ends_with_its_mapping();
}
