// llvm-fails: omp_get_device_num in a kernel gives the host's number
#include "check.h"

static void a_region_knows_its_device(int device) {
  int seen = -1;
#pragma omp target device(device) map(from : seen)
  seen = omp_get_device_num();
  CHECK(seen == device && omp_get_device_num() == HOST);
}

// These run on libomp's pooled threads, which serve every device and the host in turn.
static void nested_threads_know_their_device(int device) {
  int in_parallel = 0, in_teams = 0, on_host = 0;
#pragma omp target parallel device(device) num_threads(3) reduction(+ : in_parallel)
  in_parallel += omp_get_device_num() != device;
#pragma omp target teams distribute parallel for device(device) num_teams(2) reduction(+ : in_teams)
  for (int i = 0; i < 64; i++)
    in_teams += omp_get_device_num() != device;
#pragma omp parallel num_threads(3) reduction(+ : on_host)
  on_host += omp_get_device_num() != HOST;
  CHECK(in_parallel == 0 && in_teams == 0 && on_host == 0);
}

static void deferred_regions_know_their_devices(void) {
  int seen[4] = {-1, -1, -1, -1};
  for (int device = 0; device < 4; device++) {
#pragma omp target device(device) map(from : seen[device : 1]) nowait
    seen[device] = omp_get_device_num();
  }
#pragma omp taskwait
  for (int device = 0; device < 4; device++)
    CHECK(seen[device] == device);
}

int main(void) {
  for (int device = 0; device < 4; device++) {
    a_region_knows_its_device(device);
    nested_threads_know_their_device(device);
  }
  deferred_regions_know_their_devices();
}
