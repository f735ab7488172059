// llvm-fails: a library is unregistered before earlier exit handlers run
// library: plugin
// A library's first region may come in an exit handler.
#define WITH_PROBE
#include "check.h"
#include <dlfcn.h>

static void *library;

static void use_the_library(void) {
  int amount = 1, (*add)(int, int *) = (int (*)(int, int *))dlsym(library, "plugin_add");
  CHECK(add(0, &amount) == 101 && *(int *)dlsym(library, "plugin_counter") == 100);
}

int main(void) {
  CHECK(atexit(use_the_library) == 0 && works_on_a_copy(0));
  CHECK((library = dlopen("libplugin.so", RTLD_NOW)) != NULL);
}
