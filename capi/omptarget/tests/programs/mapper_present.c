// `present` asks for a struct that has a mapper, and not for what its members point to.
#include "check.h"

struct bag {
  int count;
  int *items;
};
#pragma omp declare mapper(deep : struct bag b) map(b.count, b.items, b.items[0 : b.count])
#pragma omp declare mapper(thin : struct bag b) map(b.count, b.items[0 : b.count])

static void a_map_may_bring_a_new_pointee(void) {
  static int store[3] = {4, 5, 6};
  static struct bag b = {3, store};
  int sum = 0;
#pragma omp target enter data map(to : b)
#pragma omp target map(present, mapper(deep), to : b) map(tofrom : sum)
  for (int i = 0; i < b.count; i++)
    sum += b.items[i]--;
  CHECK(sum == 15 && store[0] == 4);
}

static void an_update_passes_over_an_absent_pointee(void) {
  static int store[3];
  static struct bag b = {1, store};
#pragma omp target enter data map(to : b.count)
  b.count = 3;
#pragma omp target update to(present, mapper(thin) : b)
  CHECK(device_value(&b.count) == 3 && !present(store));
}

int main(void) {
  a_map_may_bring_a_new_pointee();
  an_update_passes_over_an_absent_pointee();
}
