// The first region comes after the main thread has ended.
#define WITH_PROBE
#include "check.h"
#include <pthread.h>

static pthread_t main_thread;

static void *outlive_main(void *unused) {
  CHECK(pthread_join(main_thread, NULL) == 0);
  // The join returns a little before the kernel has taken the thread's descriptors away.
  while (access("/proc/self/fd/2", F_OK) == 0)
    usleep(1000);
  CHECK(works_on_a_copy(0));
  exit(0);
}

int main(void) {
  pthread_t survivor;
  main_thread = pthread_self();
  CHECK(pthread_create(&survivor, NULL, outlive_main, NULL) == 0);
  pthread_exit(NULL);
}
