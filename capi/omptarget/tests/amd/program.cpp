// Built for an AMD GPU with LLVM's device runtime. `stand_in.c` plays its kernels.
#include "../programs/check.h"

#pragma omp begin declare target
struct Counted {
  Counted() { value = omp_get_thread_num(); }
  ~Counted() { value = -1; }
  volatile int value;
} counted;
#pragma omp end declare target

extern "C" void add_step(int count, int *numbers, long step) {
#pragma omp target teams distribute parallel for map(numbers[:count])
  for (int i = 0; i < count; i++) numbers[i] += step;
}

extern "C" long reduce(void) {
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < 1 << 30; i++) sum += i;
  return sum;
}

int main() {
  static int numbers[1000] = {1, 2};
  add_step(1000, numbers, 40);
  CHECK(numbers[1] == 42 && numbers[999] == 40);
  CHECK(reduce() == 1);
#pragma omp target data map(numbers)
  {
    bool is_shared = omp_get_mapped_ptr(numbers, omp_get_default_device()) == numbers;
    printf("a mapping is %s\n", is_shared ? "the host's memory" : "a copy");
  }
}
