// Device, host and shared memory, and pinned host memory.
#define WITH_PROBE
#include "check.h"
#include "memory_kinds.h"

static void add_on_device(int *sum, int *a, int *b) {
#pragma omp target is_device_ptr(sum, a, b)
  *sum = *a + *b;
}

static void a_region_reaches_every_kind(void) {
  int *host = llvm_omp_target_alloc_host(64, 0), *shared = llvm_omp_target_alloc_shared(64, 0);
  int *device = llvm_omp_target_alloc_device(64, 0);
  CHECK(host && shared && device);
  *host = 1;
  *shared = 2;
  add_on_device(device, host, shared);
  add_on_device(shared, device, device);
  CHECK(*shared == 6);
  llvm_omp_target_free_host(host, 0);
  llvm_omp_target_free_shared(shared, 0);
  llvm_omp_target_free_device(device, 0);
}

static void libomp_allocators_reach_the_library(void) {
  int *shared = omp_alloc(64, llvm_omp_target_shared_mem_alloc);
  CHECK(shared != NULL);
  *shared = 2;
  add_on_device(shared, shared, shared);
  CHECK(*shared == 4);
  omp_free(shared, llvm_omp_target_shared_mem_alloc);
}

static void locked_memory_maps_as_usual(void) {
  static int a[1024] = {1};
  CHECK(llvm_omp_target_lock_mem(a, sizeof a, 0) != NULL);
#pragma omp target data map(tofrom : a)
  a[0] = 2;
  llvm_omp_target_unlock_mem(a, 0);
  CHECK(a[0] == 1);
}

int main(void) {
  CHECK(works_on_a_copy(0));
  a_region_reaches_every_kind();
  libomp_allocators_reach_the_library();
  locked_memory_maps_as_usual();
  CHECK(llvm_omp_target_dynamic_shared_alloc() == NULL);
}
