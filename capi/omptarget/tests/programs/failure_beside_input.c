// exit: failure
// stderr: present
// A failure ends the program although another thread is waiting for input.
#include "check.h"
#include <pthread.h>
#include <signal.h>

static void *read_a_line(void *stream) {
  char line[8];
  return fgets(line, sizeof line, stream) ? stream : NULL;
}

// Success fails the test.
static void has_hung(int signal) { _exit(0); }

int main(void) {
  int ends[2], unmapped = 0;
  CHECK(pipe(ends) == 0);
  FILE *input = fdopen(ends[0], "r");
  pthread_t reader;
  CHECK(pthread_create(&reader, NULL, read_a_line, input) == 0);
  while (ftrylockfile(input) == 0) {
    funlockfile(input);
    usleep(100);
  }
  signal(SIGALRM, has_hung);
  alarm(30);
#pragma omp target enter data map(present, to : unmapped)
  _exit(unmapped);
}
