// llvm-fails: it takes every outer step for one
// flags: -g
// stderr-before-clang-23: the steps of `a[1:2:unknown][0:3]`
// Before 23, clang passes only the product of an outer step and its pitch. Other facts settle which rows are meant.
#include "check.h"

static int a[8][8], c[6][6][4];
static struct { int head, row[8], tail; } s;
static struct cell { int value; } cells[4][8];
#pragma omp declare mapper(by_value : struct cell it) map(it.value)

// Sets the device's copy to one and the host's to zero, and then tells which elements an update has brought back.
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define UPDATE(variable, ...)                  \
  memset(&variable, 1, sizeof variable);       \
  PRAGMA(omp target update to(variable))       \
  memset(&variable, 0, sizeof variable);       \
  PRAGMA(omp target update from(__VA_ARGS__))

static void rows_have_moved(int first, int second) {
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++)
      CHECK(!!a[i][j] == ((i == first || i == second) && j < 3));
}

int main(void) {
  int two = 2, unknown = 1, (*from_row_two)[8] = a + 2;
#pragma omp target enter data map(alloc : a, c, s)
  UPDATE(a, a[2 : 2 : 2][0 : 3])
  rows_have_moved(2, 4);
  UPDATE(a, a[1 : 2 : 1 + 2][0 : 3])
  rows_have_moved(1, 4);
  UPDATE(a, a[two : 2 : two][0 : 3])
  rows_have_moved(2, 4);
  UPDATE(a, from_row_two[0 : 2 : two][0 : 3])
  rows_have_moved(2, 4);
  UPDATE(a, a[1 : 2 : unknown][0 : 3])
  rows_have_moved(1, 2);
  // With a step of one, the rows would lie in whatever is mapped behind the array.
  UPDATE(a, a[5 : 2 : two][0 : 3])
  rows_have_moved(5, 7);

  UPDATE(c, c[1 : 2 : 2][1 : 2 : 2][0 : 1])
  for (int i = 0; i < 6; i++)
    for (int j = 0; j < 6; j++)
      CHECK(!!c[i][j][0] == ((i == 1 || i == 3) && (j == 1 || j == 3)));

  // The manual's form for one row.
  UPDATE(a, a[two : 1][0 : 2 : 2])
  CHECK(a[2][0] && !a[2][1] && a[2][2] && !a[0][0]);

  int length = 4;
  UPDATE(c, c[2 : 1 : 2][0 : 1][0 : length])
  CHECK(c[2][0][0] && c[2][0][3] && !c[0][2][0]);

#pragma omp target enter data map(alloc : cells)
  UPDATE(cells, mapper(by_value) : cells[1 : 2 : two][0 : 3])
  CHECK(cells[1][2].value && cells[3][0].value && !cells[2][0].value && !cells[1][3].value);

  if (!HAS_STEPS_IN_ONE_DIMENSION) return 0;
  UPDATE(s, s.head, s.row[1 : 2 : 2])
  CHECK(s.head && !s.row[0] && s.row[1] && !s.row[2] && s.row[3] && !s.tail);
  UPDATE(s, s.row[1 : 2 : 2], s.tail)
  CHECK(!s.head && !s.row[0] && s.row[1] && !s.row[2] && s.row[3] && s.tail);
}
