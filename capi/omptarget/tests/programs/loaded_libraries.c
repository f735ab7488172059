// library: plugin
// A library's image comes and goes with the library, and the program's own mappings stay.
#define WITH_PROBE
#include "check.h"
#include <dlfcn.h>

static void a_reopened_library_starts_afresh(int *amount) {
  void *library = dlopen("libplugin.so", RTLD_NOW);
  CHECK(library != NULL);
  int (*add)(int, int *) = (int (*)(int, int *))dlsym(library, "plugin_add");
  int *counter = dlsym(library, "plugin_counter");
  CHECK(add && counter);
  CHECK(add(0, amount) == 101 && add(0, amount) == 102 && add(1, amount) == 105);
  CHECK(*counter == 100 && device_value(counter) == 102);
  CHECK(dlclose(library) == 0);
}

int main(void) {
  int amount = 1;
#pragma omp target enter data map(to : amount)
  amount = 5;
  for (int round = 0; round < 20; round++) {
    a_reopened_library_starts_afresh(&amount);
    CHECK(works_on_a_copy(0) && device_value(&amount) == 1);
  }
}
