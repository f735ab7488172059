// Gives diagnostics something to show: a region, a second free and a leak.
#include <omp.h>

#pragma omp begin declare target
int bias = 1;
#pragma omp end declare target

__attribute__((noinline)) void *the_allocator(void) { return omp_target_alloc(300, 0); }

__attribute__((noinline)) void the_first_free(void *block) { omp_target_free(block, 0); }

static void *freed_at_exit;

__attribute__((destructor)) static void tidy(void) { omp_target_free(freed_at_exit, 0); }

int main(void) {
  int samples[1000] = {0};
  bias = 5;
#pragma omp target update to(bias)
#pragma omp target teams distribute parallel for map(tofrom : samples[100 : 900])
  for (int i = 100; i < 1000; i++) samples[i] = i + bias + (omp_get_device_num() < 0);

  void *block = the_allocator();
  the_first_free(block);
  omp_target_free(block, 0);
  the_allocator();
  freed_at_exit = omp_target_alloc(7, 0);
  return samples[999] != 1004;
}
