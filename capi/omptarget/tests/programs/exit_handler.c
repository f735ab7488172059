// A handler that is registered before the first use of a device can still use it.
#define WITH_PROBE
#include "check.h"

static int kept = 1;

static void devices_work_in_an_exit_handler(void) {
  CHECK(works_on_a_copy(0) && works_on_a_copy(1));
#pragma omp target exit data map(from : kept)
  CHECK(kept == 1);
}

int main(void) {
  CHECK(atexit(devices_work_in_an_exit_handler) == 0);
#pragma omp target enter data map(to : kept)
  kept = 2;
}
