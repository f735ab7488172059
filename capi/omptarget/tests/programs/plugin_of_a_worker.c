// llvm-fails: a library is unregistered before earlier exit handlers run
// library: plugin
// One worker opens a plugin, another calls `exit`, and an exit handler is the first to use the plugin.
#include "check.h"
#include <dlfcn.h>
#include <pthread.h>

static void *library;

static void use_the_library(void) {
  int amount = 1, result = 0, (*add)(int, int *) = (int (*)(int, int *))dlsym(library, "plugin_add");
  CHECK(add(0, &amount) == 101 && *(int *)dlsym(library, "plugin_counter") == 100);
#pragma omp target nowait map(from : result)
  result = omp_get_num_threads();
#pragma omp taskwait
  CHECK(result == 1 && add(1, &amount) == 101);
}

static void *open_it(void *unused) { return library = dlopen("libplugin.so", RTLD_NOW); }

static void *leave(void *unused) { exit(0); }

int main(void) {
  pthread_t worker;
  CHECK(atexit(use_the_library) == 0);
  CHECK(pthread_create(&worker, NULL, open_it, NULL) == 0 && pthread_join(worker, NULL) == 0 && library);
  CHECK(pthread_create(&worker, NULL, leave, NULL) == 0);
  pthread_join(worker, NULL);
}
