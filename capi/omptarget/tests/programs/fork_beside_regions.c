// llvm-fails: now and then a child does not exit cleanly
// A child can exit although another thread was mapping data when it was forked.
#define WITH_PROBE
#include "check.h"
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>

static atomic_long regions;
static atomic_bool stop;

static void *run_regions(void *unused) {
  for (; !stop; regions++)
    CHECK(works_on_a_copy(0));
  return NULL;
}

int main(void) {
  pthread_t other;
  CHECK(pthread_create(&other, NULL, run_regions, NULL) == 0);
  while (regions == 0)
    usleep(100);
  for (int round = 0; round < 100; round++) {
    pid_t child = fork();
    if (child == 0) {
      alarm(20);
      exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
  }
  stop = 1;
  CHECK(pthread_join(other, NULL) == 0);
}
