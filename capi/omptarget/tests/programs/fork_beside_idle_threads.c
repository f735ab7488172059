// A child runs regions although its parent had other threads: the program's, libomp's and the library's.
#define WITH_PROBE
#include "check.h"
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>

enum { LARGE = 32 << 20 };

static sem_t has_run;

static void regions_work(void) {
#pragma omp parallel num_threads(2)
  {
    int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < 100; i++)
      sum += i;
    CHECK(sum == 4950 && works_on_a_copy(1));
  }
  omp_target_free(omp_target_alloc(LARGE, 0), 0);
}

static void *run_and_rest(void *unused) {
  CHECK(works_on_a_copy(0));
  sem_post(&has_run);
  for (;;)
    pause();
}

int main(void) {
  pthread_t other;
  CHECK(sem_init(&has_run, 0, 0) == 0 && pthread_create(&other, NULL, run_and_rest, NULL) == 0);
  sem_wait(&has_run);
  for (int round = 0; round < 10; round++) {
    regions_work();
    pid_t child = fork();
    if (child == 0) {
      alarm(60);
      regions_work();
      exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
  }
}
