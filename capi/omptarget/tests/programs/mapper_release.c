// llvm-fails: a struct mapped through a mapper stays mapped
#include "check.h"

struct vector {
  int length;
  int *data;
};
#pragma omp declare mapper(struct vector v) map(v, v.data[0 : v.length])

struct pair {
  int scale;
  struct vector left, right;
};
#pragma omp declare mapper(struct pair p) map(p.scale, p.left, p.right)

static void each_region_sees_fresh_members(void) {
  int data[3] = {0}, seen = 0;
  struct vector v = {0, data};
  for (v.length = 1; v.length <= 3; v.length++) {
#pragma omp target map(to : v) map(from : seen)
    seen = v.length;
    CHECK(seen == v.length && !present(&v) && !present(data));
  }
}

static void members_come_back_with_the_last_exit(void) {
  int data[3] = {1, 2, 3};
  struct vector v = {3, data};
  for (int i = 0; i < 2; i++) {
#pragma omp target enter data map(to : v)
  }
  v.length = 2;
  data[0] = 0;
#pragma omp target exit data map(from : v)
  CHECK(v.length == 2 && data[0] == 0 && present(&v) && present(data));
#pragma omp target exit data map(from : v)
  CHECK(v.length == 3 && data[0] == 1 && v.data == data && !present(&v) && !present(data));
}

static void nested_mappers_leave_nothing(void) {
  int left[2] = {0}, right[2] = {0};
  struct pair p = {1, {2, left}, {2, right}};
#pragma omp target map(tofrom : p)
  p.right.data[1] = ++p.scale;
  CHECK(p.scale == 2 && right[1] == 2 && p.left.data == left && p.right.data == right);
  CHECK(!present(&p) && !present(&p.left) && !present(&p.right) && !present(left) && !present(right));
}

static void arrays_leave_nothing(void) {
  int data[3][2] = {{0}};
  struct vector vectors[3] = {{2, data[0]}, {2, data[1]}, {2, data[2]}};
#pragma omp target map(tofrom : vectors[0 : 3])
  for (int i = 0; i < 3; i++)
    vectors[i].data[0] = vectors[i].length--;
  for (int i = 0; i < 3; i++) {
    CHECK(vectors[i].length == 1 && vectors[i].data == data[i] && data[i][0] == 2);
    CHECK(!present(&vectors[i]) && !present(data[i]));
  }
}

int main(void) {
  each_region_sees_fresh_members();
  members_come_back_with_the_last_exit();
  nested_mappers_leave_nothing();
  arrays_leave_nothing();
}
