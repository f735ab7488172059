// env: LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS=true
// With this switch a map attaches its pointer although both ends were present.
#include "check.h"

int main(void) {
  int buffers[2][4] = {{1}, {2}}, seen = 0;
  struct { int *cells; } grid = {NULL};
#pragma omp target enter data map(to : grid, buffers)
  for (int turn = 0; turn < 4; turn++) {
    grid.cells = buffers[turn % 2];
#pragma omp target map(to : grid) map(to : grid.cells[0 : 4]) map(from : seen)
    seen = grid.cells[0] += 10;
    CHECK(seen == 1 + turn % 2 + 10 * (1 + turn / 2) && grid.cells[0] == 1 + turn % 2);
  }
}
