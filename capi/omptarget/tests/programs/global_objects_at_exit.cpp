// A device's global objects outlive an exit handler that came before the device's first use.
#include "check.h"

#pragma omp begin declare target
struct Flagged {
  volatile int is_alive;
  Flagged() : is_alive(!omp_is_initial_device()) {}
  ~Flagged() { is_alive = 0; }
} object;
#pragma omp end declare target

static void the_object_is_alive() {
  int is_alive = 0;
#pragma omp target map(from : is_alive)
  is_alive = object.is_alive;
  CHECK(is_alive);
}

int main() {
  CHECK(atexit(the_object_is_alive) == 0);
  the_object_is_alive();
}
