// User-defined mappers. Each check has storage of its own, because LLVM leaves some of it mapped.
#include "check.h"

struct vector {
  int length;
  int *data;
};
#pragma omp declare mapper(struct vector v) map(v, v.data[0 : v.length])
#pragma omp declare mapper(input : struct vector v) map(to : v, v.data[0 : v.length])

struct pair {
  int scale;
  struct vector left, right;
};
#pragma omp declare mapper(struct pair p) map(p.scale, p.left, p.right)

static void the_default_mapper_makes_a_deep_copy(void) {
  static int data[3] = {1, 2, 3};
  static struct vector v = {3, data};
  uintptr_t seen = 0;
#pragma omp target map(tofrom : v) map(from : seen)
  {
    seen = (uintptr_t)v.data;
    v.data[2] += v.length;
  }
  CHECK(seen != (uintptr_t)data && data[2] == 6 && v.data == data && !present(data));
}

static void a_named_mapper_narrows_the_direction(void) {
  static int data[3] = {1, 2, 3};
  static struct vector v = {3, data};
  int seen = 0;
#pragma omp target map(mapper(input), tofrom : v) map(from : seen)
  seen = ++v.data[2];
  CHECK(seen == 4 && data[2] == 3);
}

static void update_goes_through_the_mapper(void) {
  static int data[3] = {1, 2, 3};
  static struct vector v = {3, data};
#pragma omp target data map(to : v)
  {
    data[1] = 20;
    CHECK(device_value(&data[1]) == 2);
#pragma omp target update to(v)
    data[1] = 0;
#pragma omp target update from(v)
    CHECK(data[1] == 20 && v.data == data);
  }
}

static void mappers_nest(void) {
  static int left[2] = {1, 2}, right[3] = {3, 4, 5};
  static struct pair p = {10, {2, left}, {3, right}};
#pragma omp target map(tofrom : p)
  p.right.data[2] += p.scale * p.left.data[1];
  CHECK(right[2] == 25 && p.left.data == left && p.right.data == right);
  CHECK(!present(left) && !present(right));
}

static void every_element_of_an_array_is_mapped(void) {
  enum { COUNT = 100 };
  static int data[COUNT][2];
  static struct vector vectors[COUNT];
  for (int i = 0; i < COUNT; i++)
    vectors[i] = (struct vector){2, data[i]};
#pragma omp target map(tofrom : vectors[1 : COUNT - 1])
  for (int i = 1; i < COUNT; i++)
    vectors[i].data[1] = i;
  for (int i = 0; i < COUNT; i++)
    CHECK(data[i][1] == i && vectors[i].data == data[i] && !present(data[i]));
}

int main(void) {
  the_default_mapper_makes_a_deep_copy();
  a_named_mapper_narrows_the_direction();
  update_goes_through_the_mapper();
  mappers_nest();
  every_element_of_an_array_is_mapped();
}
