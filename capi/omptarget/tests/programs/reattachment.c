// llvm-fails: a pointer cannot be attached twice, and `always` skips its struct
#include "check.h"

struct vector {
  int length;
  int *data;
};

static void a_present_pointer_follows_each_new_pointee(void) {
  int first[2] = {1, 2}, second[2] = {3, 4}, *targets[] = {first, second};
  struct vector v = {2, NULL};
#pragma omp target enter data map(to : v)
  for (int i = 0; i < 2; i++) {
    v.data = targets[i];
#pragma omp target enter data map(to : v.data[0 : 2])
#pragma omp target
    v.data[1] *= 10;
#pragma omp target exit data map(from : v.data[0 : 2])
    CHECK(present(&v) && !present(v.data));
  }
#pragma omp target exit data map(from : v)
  CHECK(first[1] == 20 && second[1] == 40 && v.data == second && !present(&v));
}

static void always_copies_the_members_beside_an_attached_pointer(void) {
  int data[2] = {1, 2}, seen = 0;
  struct vector v = {2, data};
#pragma omp target data map(to : v, v.data[0 : 2])
  {
    v.length = 1;
    data[1] = 0;
#pragma omp target map(always, to : v) map(from : seen)
    seen = 10 * v.length + v.data[1];
  }
  CHECK(seen == 12);
}

int main(void) {
  always_copies_the_members_beside_an_attached_pointer();
  a_present_pointer_follows_each_new_pointee();
}
