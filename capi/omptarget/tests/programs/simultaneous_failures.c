// llvm-fails: it writes no memory report
// Threads that fail together still leave a whole memory report.
#include "check.h"
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

enum { THREADS = 4, BLOCKS = 20000 };

static pthread_barrier_t start;

static void *fail(void *unused) {
  int unmapped = 0;
  pthread_barrier_wait(&start);
#pragma omp target enter data map(present, to : unmapped)
  _exit(unmapped);
}

static void fail_on_several_threads(void) {
  CHECK(freopen("/dev/null", "w", stderr) && setenv("OFFLOAD_MEMORY_REPORT", "report.html", 1) == 0);
  alarm(60);
  // These make the report slow to write.
  for (int i = 0; i < BLOCKS; i++) CHECK(omp_target_alloc(256, 0) != NULL);
  CHECK(pthread_barrier_init(&start, NULL, THREADS) == 0);
  pthread_t thread;
  for (int i = 1; i < THREADS; i++) CHECK(pthread_create(&thread, NULL, fail, NULL) == 0);
  fail(NULL);
}

int main(void) {
  int status = 0;
  pid_t child = fork();
  if (child == 0) fail_on_several_threads();
  CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
  char end[16] = {0};
  FILE *report = fopen("report.html", "r");
  CHECK(report && fseek(report, 1 - (long)sizeof end, SEEK_END) == 0 && fread(end, 1, sizeof end - 1, report));
  CHECK(strstr(end, "</html>"));
}
