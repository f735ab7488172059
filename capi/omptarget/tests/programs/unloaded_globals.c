// library: plugin
// llvm-fails: the globals of a closed library stay in the mapping table
#include "check.h"
#include <dlfcn.h>

// Whatever is put at that address next must not be taken for mapped.
int main(void) {
  int amount = 1;
  void *library = dlopen("libplugin.so", RTLD_NOW);
  CHECK(library != NULL);
  int (*add)(int, int *) = (int (*)(int, int *))dlsym(library, "plugin_add");
  int *counter = dlsym(library, "plugin_counter");
  CHECK(add(0, &amount) == 101 && *counter == 100 && present(counter));
  CHECK(dlclose(library) == 0);
  CHECK(!present(counter));
}
