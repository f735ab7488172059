// A closure's captured references and pointers lead to device copies while it runs on a device.
#include "check.h"

template <typename Body> static void on_device(int count, Body body) {
#pragma omp target
  for (int i = 0; i < count; i++)
    body(i);
}

static void references_lead_to_the_device_copy() {
  int a[4] = {1, 2, 3, 4}, scale = 10;
  auto body = [&a, scale](int i) { a[i] *= scale; };
#pragma omp target data map(tofrom : a)
  {
    on_device(4, body);
    CHECK(a[3] == 4 && device_value(&a[3]) == 40);
  }
  CHECK(a[3] == 40);
}

static void captured_pointers_are_translated() {
  int a[4] = {0}, *p = a + 1;
#pragma omp target data map(to : a)
  {
    on_device(3, [=](int i) { p[i] = i + 1; });
    CHECK(a[3] == 0 && device_value(&a[3]) == 3);
  }
}

static void the_closure_still_works_on_the_host() {
  int total = 0;
  auto add = [&total](int amount) { total += amount; };
#pragma omp target
  add(5);
  add(1);
  CHECK(total == 6 && !present(&total) && !present(&add));
}

int main() {
  references_lead_to_the_device_copy();
  captured_pointers_are_translated();
  the_closure_still_works_on_the_host();
}
