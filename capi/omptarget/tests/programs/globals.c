// Variables and functions in declare target directives.
#include "check.h"

int counter = 100;
int table[4] = {1, 2, 3, 4};
int *cursor;
#pragma omp declare target enter(counter, table, cursor)

int linked[4] = {1, 2, 3, 4};
#pragma omp declare target link(linked)

#pragma omp begin declare target
static int bump_counter(int amount) { return counter += amount; }
static int bump_linked(void) { return ++linked[2]; }
#pragma omp end declare target

static int bump_on(int device, int amount) {
  int result = 0;
#pragma omp target device(device) map(from : result)
  result = bump_counter(amount);
  return result;
}

static void each_device_starts_from_the_initialiser(void) {
  counter = -1;
  for (int device = 0; device < 4; device++)
    CHECK(bump_on(device, device + 1) == 101 + device);
  for (int device = 0; device < 4; device++)
    CHECK(bump_on(device, 0) == 101 + device);
  CHECK(counter == -1);
}

static void only_update_and_always_move_a_global(void) {
  table[1] = 20;
#pragma omp target map(tofrom : table)
  table[1] += 1;
  CHECK(table[1] == 20);
#pragma omp target update from(table[1 : 1])
  CHECK(table[1] == 3);
  table[1] = 30;
#pragma omp target map(always, tofrom : table)
  table[1] += 1;
  CHECK(table[1] == 31);
}

static void a_global_cannot_be_unmapped(void) {
#pragma omp target exit data map(from : counter)
#pragma omp target exit data map(delete : counter)
  CHECK(counter == -1 && present(&counter) && device_value(&counter) == 101);
}

static void a_global_pointer_is_attached(void) {
  int data[2] = {1, 2};
  cursor = data;
#pragma omp target data map(tofrom : cursor[0 : 2])
  {
#pragma omp target
    cursor[1] = 7;
    CHECK(data[1] == 2);
  }
  CHECK(data[1] == 7 && cursor == data);
}

static void a_linked_global_exists_only_while_mapped(void) {
  for (int round = 0; round < 4; round++) {
    int device = round % 2, seen = 0;
    CHECK(!omp_target_is_present(linked, device));
    linked[2] = 10 * round;
#pragma omp target device(device) map(to : linked) map(from : seen)
    seen = bump_linked();
    CHECK(seen == 10 * round + 1 && linked[2] == 10 * round);
  }
}

int main(void) {
  each_device_starts_from_the_initialiser();
  only_update_and_always_move_a_global();
  a_global_cannot_be_unmapped();
  a_global_pointer_is_attached();
  a_linked_global_exists_only_while_mapped();
}
