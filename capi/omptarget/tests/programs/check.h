// What the programs share. The helpers that look at a device use routines only, so they move no counts.
#ifndef CHECK_H
#define CHECK_H

#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// _Exit, because some checks run in exit handlers and in forked children.
#define CHECK(condition)                                                                    \
  do {                                                                                      \
    if (!(condition)) {                                                                     \
      fprintf(stderr, "%s:%d: %s: failed: %s\n", __FILE__, __LINE__, __func__, #condition); \
      _Exit(1);                                                                             \
    }                                                                                       \
  } while (0)

// clang 21 drops the step of a section with one dimension, before any library sees it.
#define HAS_STEPS_IN_ONE_DIMENSION (__clang_major__ > 21)

#define HOST omp_get_initial_device()

// Whether `host` has corresponding storage on the default device.
static inline int present(const void *host) { return omp_target_is_present(host, omp_get_default_device()); }

// The default device's copy of a mapped integer.
static inline int device_value(const int *host) {
  int device = omp_get_default_device(), value = 0;
  void *copy = omp_get_mapped_ptr(host, device);
  CHECK(copy != NULL);
  CHECK(omp_target_memcpy(&value, copy, sizeof value, 0, 0, HOST, device) == 0);
  return value;
}

static inline long resident_kib(void) {
  long pages = 0;
  FILE *statm = fopen("/proc/self/statm", "r");
  CHECK(statm && fscanf(statm, "%*d %ld", &pages) == 1);
  fclose(statm);
  return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

// Runs a region on `device` and tells whether it computed on a copy. Device code, so opt-in.
#ifdef WITH_PROBE
static inline int works_on_a_copy(int device) {
  int input = 20, output = 0;
#pragma omp target device(device) map(to : input) map(from : output)
  output = ++input;
  return input == 20 && output == 21;
}
#endif

#endif
