// One launch makes the bad call whose number is the first argument, and with a second argument of
// `nowait` it is only polled. Another launch is running by then, and makes its own call afterwards.
#include "client.h"
#include <pthread.h>

#pragma omp begin declare target
static void make_bad_call(int number, Word not_code) {
  Port port;
  Word file;
  switch (number) {
  case 0: ask(0x12345678, 0, 0, 0); break;
  case 1: ask(WRITE_TO_OUTPUT, 1ull << 40, 0, 0); break;
  case 2: ask(READ, -1, 1, 0); break;
  case 3: write_bytes(SYSTEM, 0, "true", 4); break;
  case 4:
    port = open_port(PRINT_TO_OUTPUT);
    send_bytes(&port, "%d", 3), receive(&port), send_bytes(&port, "", 0), finish(&port);
    break;
  case 5: write_bytes(WRITE, 0x1000, "x", 1); break;
  case 6: file = use_names(OPEN, "file", "w"), ask(CLOSE, file, 0, 0), ask(CLOSE, file, 0, 0); break;
  case 7: tell(FREE, 0x1000); break;
  case 8:
    port = open_port(HOST_CALL);
    send_bytes(&port, "", 0), send(&port, not_code, 0, 0), finish(&port);
    break;
  case 9:
    port = open_port(NO_OP);
    CLIENT.headers[port.index].mask = 0;
    send(&port, 0, 0, 0), finish(&port);
    break;
  // It keeps its port, since the next call there would be taken for the rest of this one.
  default: port = open_port(WRITE_TO_OUTPUT), send(&port, 1000, 0, 0);
  }
}
#pragma omp end declare target

void *llvm_omp_target_alloc_host(size_t, int);

// Pinned words, by which the host and the two kernels tell each other how far they are.
static int *steps;
enum { OTHER_HAS_STARTED, BAD_CALL_IS_NEXT, OTHER_MAY_GO_ON };

static void wait_for(int step) {
  while (!__atomic_load_n(&steps[step], __ATOMIC_ACQUIRE)) usleep(100);
}

static void *run_other_launch(void *unused) {
  int *own = steps;
#pragma omp target is_device_ptr(own)
  {
    __atomic_store_n(&own[OTHER_HAS_STARTED], 1, __ATOMIC_RELEASE);
    while (!__atomic_load_n(&own[OTHER_MAY_GO_ON], __ATOMIC_ACQUIRE)) {}
    write_bytes(WRITE_LINE, 0, "the other launch is served", 26);
  }
  // When a thread that has used OpenMP ends, libomp stops the threads that run `nowait` regions.
  pause();
  return unused;
}

// The pause gives a server that ends the process at once the time to show it. No result depends on it.
static void *release_other_launch(void *unused) {
  wait_for(BAD_CALL_IS_NEXT);
  usleep(50000);
  __atomic_store_n(&steps[OTHER_MAY_GO_ON], 1, __ATOMIC_RELEASE);
  return unused;
}

int main(int count, char **arguments) {
  CHECK(count == 3);
  int number = atoi(arguments[1]), *own = steps = llvm_omp_target_alloc_host(3 * sizeof(int), 0);
  Word not_code = (Word)&steps;
  memset(steps, 0, 3 * sizeof(int));
  pthread_t other, releaser;
  pthread_create(&other, NULL, run_other_launch, NULL);
  pthread_create(&releaser, NULL, release_other_launch, NULL);
  wait_for(OTHER_HAS_STARTED);
  if (strcmp(arguments[2], "nowait") == 0) {
#pragma omp target is_device_ptr(own) nowait
    __atomic_store_n(&own[BAD_CALL_IS_NEXT], 1, __ATOMIC_RELEASE), make_bad_call(number, not_code);
#pragma omp taskwait
  } else {
#pragma omp target is_device_ptr(own)
    __atomic_store_n(&own[BAD_CALL_IS_NEXT], 1, __ATOMIC_RELEASE), make_bad_call(number, not_code);
  }
  // The other launch may be the one that reports.
  sleep(60);
}
