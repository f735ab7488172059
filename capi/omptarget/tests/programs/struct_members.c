// Members that are mapped together share one block and one count.
#include "check.h"

struct record {
  int head[64];
  int first, between, last;
  double weight;
  int tail[64];
};

static void only_listed_members_move_and_in_their_own_direction(void) {
  struct record r = {.first = 1, .between = 2, .last = 3};
#pragma omp target data map(to : r.first) map(from : r.last)
  {
    CHECK(present(&r.first) && present(&r.last) && !present(r.head) && !present(r.tail));
    r.between = 20;
#pragma omp target map(alloc : r.first, r.last)
    r.last = ++r.first * 10;
    CHECK(r.last == 3);
  }
  CHECK(r.first == 1 && r.between == 20 && r.last == 20);
  CHECK(!present(&r.first) && !present(&r.last));
}

static void members_of_a_present_struct_do_not_move(void) {
  struct record r = {.first = 1, .last = 3};
#pragma omp target enter data map(to : r)
  r.first = 5;
#pragma omp target map(tofrom : r.first, r.last)
  r.last += r.first;
  CHECK(r.last == 3 && device_value(&r.last) == 4);
#pragma omp target map(always, to : r.first) map(always, from : r.last)
  r.last += r.first;
  CHECK(r.last == 9);
#pragma omp target exit data map(release : r)
  CHECK(!present(&r.first));
}

static void members_come_back_with_the_last_exit(void) {
  struct record r = {.first = 1, .last = 3};
  for (int i = 0; i < 2; i++) {
#pragma omp target enter data map(to : r.first, r.last)
  }
  r.first = r.last = 0;
#pragma omp target exit data map(from : r.first, r.last)
  CHECK(r.first == 0 && r.last == 0 && present(&r.last));
#pragma omp target exit data map(from : r.first, r.last)
  CHECK(r.first == 1 && r.last == 3 && !present(&r.last));
}

static void deleting_members_removes_their_block(void) {
  struct record r = {.first = 1};
  for (int i = 0; i < 2; i++) {
#pragma omp target enter data map(to : r.first, r.last)
  }
#pragma omp target exit data map(delete : r.first, r.last)
  CHECK(!present(&r.first) && !present(&r.last));
}

// The block starts at a member that is 4 modulo 8, and holds a double.
static void a_partly_mapped_struct_keeps_its_members_aligned(void) {
  struct record r = {.between = 2, .weight = 0.5};
  uintptr_t address = 0;
#pragma omp target map(tofrom : r.between, r.weight) map(from : address)
  {
    address = (uintptr_t)&r.weight;
    r.weight *= r.between;
  }
  CHECK(address != (uintptr_t)&r.weight && address % _Alignof(double) == 0 && r.weight == 1.0);
}

static void sections_of_members_are_reached_through_a_pointer(void) {
  struct record r = {.first = 7, .tail = {[10] = 1, [11] = 2, [12] = 3}}, *p = &r;
#pragma omp target map(to : p->first) map(tofrom : p->tail[10 : 2])
  p->tail[11] += p->tail[10] + p->first++;
  CHECK(r.first == 7 && r.tail[11] == 10 && r.tail[12] == 3);
}

int main(void) {
  only_listed_members_move_and_in_their_own_direction();
  members_of_a_present_struct_do_not_move();
  members_come_back_with_the_last_exit();
  deleting_members_removes_their_block();
  a_partly_mapped_struct_keeps_its_members_aligned();
  sections_of_members_are_reached_through_a_pointer();
}
