// Prints the default device of the first thread, of a parallel region and of a new thread, and then
// the device that a region runs on.
#include "../programs/check.h"
#include <pthread.h>

static void *note_default(void *device) {
  *(int *)device = omp_get_default_device();
  return NULL;
}

int main(void) {
  CHECK(omp_get_num_devices() == 4 && HOST == 4);
  int first = omp_get_default_device(), in_team = -1, in_thread = -1, used = -1;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) note_default(&in_team);
  pthread_t thread;
  pthread_create(&thread, NULL, note_default, &in_thread);
  pthread_join(thread, NULL);
#pragma omp target map(from : used)
  used = omp_get_device_num();
  printf("%d %d %d %d\n", first, in_team, in_thread, used);
}
