// library: sharer
// flags: -rdynamic
// A region that the program and a library both define outlives the library.
#include "check.h"
#include "libraries/shared_region.h"
#include <dlfcn.h>

int main(void) {
  CHECK(shared_region());
  void *library = dlopen("libsharer.so", RTLD_NOW);
  CHECK(library != NULL && shared_region());
  CHECK(dlclose(library) == 0 && shared_region());
}
