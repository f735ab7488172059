// library: plugin
// A library that an exit handler closes is not read afterwards.
#define WITH_PROBE
#include "check.h"
#include <dlfcn.h>

static void *library;

static void close_and_use_another_device(void) { CHECK(dlclose(library) == 0 && works_on_a_copy(1)); }

int main(void) {
  CHECK(atexit(close_and_use_another_device) == 0);
  CHECK((library = dlopen("libplugin.so", RTLD_NOW)) != NULL);
  int amount = 1, (*add)(int, int *) = (int (*)(int, int *))dlsym(library, "plugin_add");
  CHECK(add(0, &amount) == 101);
}
