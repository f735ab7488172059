// llvm-fails: omp_get_device_num is wrong in a region on a CPU device
// library: plugin
// Closing every descriptor, as a daemon does, neither joins two devices nor costs the program a file.
#define _GNU_SOURCE
#include "check.h"
#include <dlfcn.h>
#include <fcntl.h>

static int number_seen_on(int device) {
  int number = -1;
#pragma omp target device(device) map(from : number)
  number = omp_get_device_num();
  return number;
}

int main(void) {
  void *library = dlopen("libplugin.so", RTLD_NOW);
  CHECK(library != NULL && number_seen_on(0) == 0);
  closefrom(3);
  CHECK(number_seen_on(1) == 1);
  closefrom(3);
  int files[8];
  for (int at = 0; at < 8; at++)
    files[at] = open("/dev/null", O_RDONLY);
  CHECK(dlclose(library) == 0);
  for (int at = 0; at < 8; at++)
    CHECK(fcntl(files[at], F_GETFD) >= 0);
}
