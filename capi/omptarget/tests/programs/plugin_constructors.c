// llvm-fails: it hangs, since a worker cannot load an image during dlopen
// library: eager
#include "check.h"
#include <dlfcn.h>

int main(void) {
  alarm(60);
  for (int round = 0; round < 2; round++) {
    int farewell = 0;
    void *library = dlopen("libeager.so", RTLD_NOW);
    CHECK(library && *(int *)dlsym(library, "eager_total") == 22);
    *(int **)dlsym(library, "eager_farewell") = &farewell;
    CHECK(dlclose(library) == 0 && farewell == 22);
  }
}
