// Sixteen threads race for the first use of each device, then map shared and private data.
#include "check.h"
#include <pthread.h>

enum { THREADS = 16, ROUNDS = 500, LENGTH = 1024 };
static int transient[LENGTH], tallies[THREADS];
static pthread_barrier_t start;

// `transient` is created and removed all the time: whoever finds it present must also find it filled.
static void shared_and_private_data_arrive_whole(int device, int stamp) {
  int own[8] = {stamp}, untouched = stamp;
#pragma omp target device(device) map(to : transient, untouched) map(tofrom : own)
  own[7] = own[0] + untouched++ + transient[stamp % LENGTH] + transient[LENGTH - 1];
  CHECK(own[7] == 2 * stamp + stamp % LENGTH + LENGTH - 1 && untouched == stamp);
  CHECK(!omp_target_is_present(own, device));
}

static void allocations_are_not_shared(int device, int stamp) {
  int *block = omp_target_alloc(sizeof stamp << stamp % 8, device), back = -1;
  CHECK(omp_target_memcpy(block, &stamp, sizeof stamp, 0, 0, device, HOST) == 0);
  CHECK(omp_target_memcpy(&back, block, sizeof back, 0, 0, HOST, device) == 0 && back == stamp);
  omp_target_free(block, device);
}

static void *work(void *argument) {
  int thread = (int)(intptr_t)argument;
  pthread_barrier_wait(&start);
#pragma omp target enter data map(to : tallies)
  for (int round = 0; round < ROUNDS; round++) {
    shared_and_private_data_arrive_whole(round % 2, thread * ROUNDS + round);
    allocations_are_not_shared(round % 2, thread * ROUNDS + round);
#pragma omp target map(tofrom : tallies)
    tallies[thread]++;
  }
  return NULL;
}

static void no_count_was_lost(void) {
  for (int i = 0; i < THREADS; i++) {
    CHECK(present(tallies) && tallies[i] == 0);
#pragma omp target exit data map(from : tallies)
  }
  for (int i = 0; i < THREADS; i++)
    CHECK(tallies[i] == ROUNDS);
  CHECK(!present(tallies) && !omp_target_is_present(transient, 0) && !omp_target_is_present(transient, 1));
}

int main(void) {
  pthread_t threads[THREADS];
  for (int i = 0; i < LENGTH; i++)
    transient[i] = i;
  pthread_barrier_init(&start, NULL, THREADS);
  for (intptr_t i = 0; i < THREADS; i++)
    CHECK(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
  for (int i = 0; i < THREADS; i++)
    pthread_join(threads[i], NULL);
  no_count_was_lost();
}
