// What the C benchmarks share. It is put before each of them.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 7, ROUND_NS = 5000000 };

static void require(int condition, const char *complaint) {
  if (!condition) {
    fprintf(stderr, "bench: %s\n", complaint);
    exit(1);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

// Each kind of work repeats itself `count` times and returns the nanoseconds that took.
typedef double work(long count);
#define TIMED(name)                 \
  static void name##_once(void);    \
  static double name(long count) {  \
    double start = now();           \
    while (count--)                 \
      name##_once();                \
    return now() - start;           \
  }                                 \
  static void name##_once(void)

static int ascending(const void *left, const void *right) {
  double x = *(const double *)left, y = *(const double *)right;
  return (x > y) - (x < y);
}

// The search for a count that fills a round is also the warm-up.
static void report(const char *key, work *run, int operations_per_count) {
  double rounds[ROUNDS];
  long count = 1;
  run(1);
  while (run(count) < ROUND_NS || run(count) < ROUND_NS)
    count *= 2;
  for (int i = 0; i < ROUNDS; i++)
    rounds[i] = run(count) / count / operations_per_count;
  qsort(rounds, ROUNDS, sizeof *rounds, ascending);
  printf("%s %.1f\n", key, rounds[ROUNDS / 2]);
}

