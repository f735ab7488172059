// Its constructor and destructor offload on other threads, and wait for them. The loader's lock is held meanwhile.
#include <omp.h>

int eager_total, *eager_farewell;

// Tells also whether it has worked on a copy.
static int square(int device, int x) {
  int result = 0, input = x;
#pragma omp target teams distribute parallel for device(device) map(to : input) reduction(+ : result)
  for (int i = 0; i < x; i++)
    result += input + omp_get_initial_device() - omp_get_num_devices();
#pragma omp target device(device) map(to : input)
  input = -1;
  return input == x ? result : 0;
}

static int on_other_threads(void) {
  int sum = 0, late = 0;
#pragma omp parallel num_threads(3) reduction(+ : sum)
  if (omp_get_thread_num() > 0)
    sum += square(omp_get_thread_num(), 3);
#pragma omp target nowait device(3) map(from : late)
  late = omp_get_level() + 4;
#pragma omp taskwait
  return sum + late;
}

__attribute__((constructor)) static void open_up(void) { eager_total = on_other_threads(); }

__attribute__((destructor)) static void close_down(void) { *eager_farewell = on_other_threads(); }
