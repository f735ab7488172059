// llvm-fails: a section with a lower bound or several dimensions moves the wrong elements
#include "check.h"

static int selected(int index, int lower, int length, int stride) {
  return index >= lower && (index - lower) % stride == 0 && (index - lower) / stride < length;
}

static void a_stride_starts_at_the_lower_bound(void) {
  int a[16] = {0};
#pragma omp target data map(to : a)
  {
    memset(a, -1, sizeof a);
#pragma omp target update to(a[2 : 4 : 3])
    for (int i = 0; i < 16; i++)
      CHECK(device_value(&a[i]) == -selected(i, 2, 4, 3));
  }
}

static void a_block_of_a_matrix_moves_whole(void) {
  int m[5][6] = {{0}};
#pragma omp target data map(to : m)
  {
    memset(m, -1, sizeof m);
#pragma omp target update to(m[1 : 3][2 : 3])
    for (int i = 0; i < 5; i++)
      for (int j = 0; j < 6; j++)
        CHECK(device_value(&m[i][j]) == -(selected(i, 1, 3, 1) && selected(j, 2, 3, 1)));
  }
}

static void strides_apply_in_three_dimensions(void) {
  int c[4][5][8];
  memset(c, -1, sizeof c);
#pragma omp target data map(to : c)
  {
    memset(c, 0, sizeof c);
#pragma omp target update from(c[1 : 2 : 2][0 : 3 : 2][1 : 3 : 3])
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 5; j++)
      for (int k = 0; k < 8; k++)
        CHECK(c[i][j][k] == -(selected(i, 1, 2, 2) && selected(j, 0, 3, 2) && selected(k, 1, 3, 3)));
}

// Here the records of clang 22 and 23 look alike, and mean different things.
static void a_block_of_bytes_moves_whole(void) {
  char m[6][7];
  memset(m, 1, sizeof m);
#pragma omp target data map(to : m)
  {
    memset(m, 0, sizeof m);
#pragma omp target update from(m[1 : 2][0 : 3])
#pragma omp target update from(m[4 : 2][2 : 2 : 2])
  }
  for (int i = 0; i < 6; i++)
    for (int j = 0; j < 7; j++)
      CHECK(m[i][j] == ((selected(i, 1, 2, 1) && j < 3) || (i >= 4 && selected(j, 2, 2, 2))));
}

int main(void) {
  if (HAS_STEPS_IN_ONE_DIMENSION) a_stride_starts_at_the_lower_bound();
  a_block_of_a_matrix_moves_whole();
  strides_apply_in_three_dimensions();
  a_block_of_bytes_moves_whole();
}
