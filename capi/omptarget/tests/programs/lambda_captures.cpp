// llvm-fails: a captured `this` is made to point into the closure
// Whatever a closure has captured leads to the device's copy, however the closure reaches the region.
#include "check.h"

template <typename Body> static void private_closure(Body body) {
#pragma omp target
  body();
}

template <typename Body> static void mapped_closure(Body &body) {
#pragma omp target map(to : body)
  body();
}

template <typename Body> static void both_ways(Body body) {
  private_closure(body);
  mapped_closure(body);
}

struct Counter {
  int head[8] = {0}, value = 0;

  void count_twice(int step) {
    both_ways([step, this] { value += step; });
  }
};

static void this_leads_to_the_mapped_object() {
  Counter counter;
#pragma omp target data map(to : counter)
  {
    counter.count_twice(3);
    CHECK(counter.value == 0 && device_value(&counter.value) == 6);
  }
#pragma omp target data map(to : counter.value)
  {
    counter.count_twice(4);
    CHECK(counter.value == 0 && device_value(&counter.value) == 8);
  }
}

static void a_pointer_captured_by_reference_leads_to_its_mapped_section() {
  int store[8] = {0}, *p = store;
#pragma omp target data map(to : p[4 : 4])
  {
    both_ways([&] { p[5]++; });
    CHECK(store[5] == 0 && device_value(&store[5]) == 2 && p == store && !present(&p));
  }
}

static void regions_share_a_captured_pointer() {
  enum { ROUNDS = 20000 };
  int counts[2] = {0}, *p = counts;
#pragma omp target data map(tofrom : p[0 : 2])
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; i++)
    for (int round = 0; round < ROUNDS; round++)
      both_ways([&p, i] { p[i]++; });
  CHECK(counts[0] == 2 * ROUNDS && counts[1] == 2 * ROUNDS);
}

static void a_mapped_closure_does_not_keep_an_earlier_copy() {
  int store[2] = {0}, *p = store;
  uintptr_t seen = 0;
  auto body = [p, &seen] { seen = (uintptr_t)p; };
#pragma omp target data map(to : body)
  {
#pragma omp target data map(to : store) map(from : seen)
    mapped_closure(body);
    CHECK(seen != (uintptr_t)store);
#pragma omp target data map(from : seen)
    mapped_closure(body);
    CHECK(seen == (uintptr_t)store);
  }
}

int main() {
  this_leads_to_the_mapped_object();
  a_pointer_captured_by_reference_leads_to_its_mapped_section();
  regions_share_a_captured_pointer();
  a_mapped_closure_does_not_keep_an_earlier_copy();
}
