// The device memory routines.
#include "check.h"

#define INTS(count) ((count) * sizeof(int))

static void copies_cross_devices_at_their_offsets(void) {
  int in[4] = {1, 2, 3, 4}, middle[4] = {0}, out[4] = {0};
  int *first = omp_target_alloc(INTS(8), 0), *second = omp_target_alloc(INTS(8), 1);
  CHECK(first && second);
  CHECK(omp_target_memcpy(first, in, INTS(3), INTS(1), INTS(1), 0, HOST) == 0);
  CHECK(omp_target_memcpy(first, first, INTS(3), INTS(5), INTS(1), 0, 0) == 0);
  CHECK(omp_target_memcpy(second, first, INTS(2), INTS(3), INTS(6), 1, 0) == 0);
  CHECK(omp_target_memcpy(middle, second, INTS(2), 0, INTS(3), HOST, 1) == 0);
  CHECK(omp_target_memcpy(out, middle, INTS(2), INTS(1), 0, HOST, HOST) == 0);
  CHECK(out[0] == 0 && out[1] == 3 && out[2] == 4 && out[3] == 0);
  omp_target_free(first, 0);
  omp_target_free(second, 1);
}

static void empty_and_host_allocations_work(void) {
  CHECK(omp_target_alloc(0, 0) == NULL);
  omp_target_free(NULL, 0);
  int *block = omp_target_alloc(INTS(1), HOST);
  CHECK(block != NULL);
  *block = 1;
  omp_target_free(block, HOST);
}

static void memset_fills_only_its_range(void) {
  char *block = omp_target_alloc(8, 0), out[8];
  CHECK(omp_target_memset(block, 'a', 8, 0) == block);
  CHECK(omp_target_memset(block + 2, 'b', 3, 0) == block + 2);
  CHECK(omp_target_memcpy(out, block, 8, 0, 0, HOST, 0) == 0 && memcmp(out, "aabbbaaa", 8) == 0);
  omp_target_free(block, 0);
}

static void a_rectangle_moves_between_different_shapes(void) {
  int in[3][4][5], out[4][3][4], *block = omp_target_alloc(sizeof out, 0);
  size_t volume[] = {2, 2, 3}, in_at[] = {1, 2, 1}, out_at[] = {2, 0, 1};
  size_t in_shape[] = {3, 4, 5}, out_shape[] = {4, 3, 4};
  for (int i = 0; i < 60; i++)
    in[i / 20][i / 5 % 4][i % 5] = i + 1;
  CHECK(omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, HOST) >= 3);
  omp_target_memset(block, 0, sizeof out, 0);
  CHECK(!omp_target_memcpy_rect(block, in, INTS(1), 3, volume, out_at, in_at, out_shape, in_shape, 0, HOST));
  CHECK(omp_target_memcpy(out, block, sizeof out, 0, 0, HOST, 0) == 0);
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 3; j++)
      for (int k = 0; k < 4; k++)
        CHECK(out[i][j][k] == (i >= 2 && j < 2 && k >= 1 ? in[i - 1][j + 2][k] : 0));
  omp_target_free(block, 0);
}

static void an_association_lasts_until_it_is_undone(void) {
  int a[4] = {1, 2, 3, 4}, *block = omp_target_alloc(INTS(8), 0), kept = 0;
  CHECK(omp_target_associate_ptr(a, block, sizeof a, INTS(2), 0) == 0);
  CHECK(omp_target_associate_ptr(a, block, sizeof a, INTS(2), 0) == 0);
  CHECK(omp_get_mapped_ptr(&a[1], 0) == block + 3 && !omp_target_is_present(a, 1));
#pragma omp target update to(a)
#pragma omp target map(tofrom : a)
  a[1] *= 10;
#pragma omp target exit data map(delete : a)
  CHECK(a[1] == 2 && present(a));
  CHECK(omp_target_disassociate_ptr(a, 0) == 0 && !present(a));
  CHECK(omp_target_memcpy(&kept, block, sizeof kept, 0, INTS(3), HOST, 0) == 0 && kept == 20);
  omp_target_free(block, 0);
}

static void queries_tell_devices_apart(void) {
  int x = 0;
#pragma omp target data device(1) map(to : x)
  {
    CHECK(!omp_target_is_present(&x, 0) && omp_get_mapped_ptr(&x, 0) == NULL);
    CHECK(omp_target_is_present(&x, 1) && omp_get_mapped_ptr(&x, 1) != NULL);
    CHECK(omp_target_is_present(&x, HOST) && omp_get_mapped_ptr(&x, HOST) == &x);
  }
  CHECK(omp_target_is_accessible(&x, sizeof x, HOST));
}

static void asynchronous_routines_follow_their_dependences(void) {
  int in[2][2] = {{0}}, out[8] = {0}, *block = omp_target_alloc(sizeof out, 0);
  size_t volume[] = {2, 2}, origin[] = {0, 0}, at[] = {0, 1}, shape[] = {2, 4};
  omp_depend_t order;
#pragma omp depobj(order) depend(inout : in)
#pragma omp target map(from : in) nowait depend(out : in)
  for (int i = 0; i < 4; i++)
    in[i / 2][i % 2] = i + 1;
  omp_target_memset_async(block, 0xff, sizeof out, 0, 1, &order);
  CHECK(!omp_target_memcpy_rect_async(block, in, INTS(1), 2, volume, at, origin, shape, volume, 0, HOST, 1,
                                      &order));
  CHECK(omp_target_memcpy_async(out, block, sizeof out, 0, 0, HOST, 0, 1, &order) == 0);
#pragma omp taskwait
  CHECK(memcmp(out, (int[]){-1, 1, 2, -1, -1, 3, 4, -1}, sizeof out) == 0);
  CHECK(omp_target_memcpy_async(out, block, INTS(1), 0, INTS(6), HOST, 0, 0, NULL) == 0);
#pragma omp taskwait
  CHECK(out[0] == 4);
  // clang 22 accepts no spelling of `depobj destroy` in OpenMP 5.2.
  omp_target_free(block, 0);
}

int main(void) {
  queries_tell_devices_apart();
  copies_cross_devices_at_their_offsets();
  empty_and_host_allocations_work();
  memset_fills_only_its_range();
  a_rectangle_moves_between_different_shapes();
  an_association_lasts_until_it_is_undone();
  asynchronous_routines_follow_their_dependences();
}
