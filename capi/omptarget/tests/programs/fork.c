// A child process can use devices, whether or not its parent had.
#define WITH_PROBE
#include "check.h"
#include <sys/wait.h>

static int kept = 1;

static void in_a_child(void (*check)(void)) {
  int status = -1;
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    alarm(20);
    check();
    exit(0);
  }
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void used_and_unused_devices_work(void) { CHECK(works_on_a_copy(0) && works_on_a_copy(1)); }

static void mappings_are_inherited(void) {
#pragma omp target map(always, from : kept)
  kept += 10;
  CHECK(kept == 11);
}

int main(void) {
  in_a_child(used_and_unused_devices_work);
  CHECK(omp_get_num_devices() > 1);
  in_a_child(used_and_unused_devices_work);
  CHECK(works_on_a_copy(0));
#pragma omp target enter data map(to : kept)
  kept = 2;
  in_a_child(used_and_unused_devices_work);
  in_a_child(mappings_are_inherited);
  // The children's writes and exits are their own.
  CHECK(device_value(&kept) == 1);
  used_and_unused_devices_work();
}
