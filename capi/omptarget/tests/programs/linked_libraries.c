// link: first
// link: second
// Three images in one process, two of them in use before main.
#define WITH_PROBE
#include "check.h"

extern int first_at_load, second_at_load;
int first_next(int device), second_next(int device);

int main(void) {
  CHECK(first_at_load == 101 && second_at_load == 201);
  CHECK(works_on_a_copy(0));
  CHECK(first_next(0) == 102 && second_next(0) == 202);
  CHECK(first_next(1) == 101 && second_next(1) == 201);
}
