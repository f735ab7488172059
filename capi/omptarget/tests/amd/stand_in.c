// CPU functions that the simulated HIP driver runs in place of the kernels of `program.cpp`.
// Each gets its kernel's arguments, with device addresses turned into the host's.
#include <stdint.h>
#include <stdio.h>

struct {
  uint32_t debug_bits, device_count, device_number, block_memory;
  uint64_t clock_hz, indirect_calls, indirect_call_count, parallelism;
} __omp_rtl_device_environment;

struct LaunchEnvironment {
  uint64_t counters, reduction_buffer;
};

void construct(void) {
  __auto_type seen = __omp_rtl_device_environment;
  printf("constructed on device %u of %u, with a clock of %lu Hz\n", seen.device_number, seen.device_count, seen.clock_hz);
}

void destroy(void) { printf("destroyed\n"); }

struct AddStep {
  void *environment;
  int64_t count;
  int *numbers;
  int64_t step;
};

void add_step(void *blocks, struct AddStep *it) {
  for (int i = 0; i < (int)it->count; i++) it->numbers[i] += it->step;
}

struct Reduce {
  struct LaunchEnvironment *environment;
  int64_t *sum;
};

// The sum is 1 if the launch has what a reduction needs.
void reduce(void *blocks, struct Reduce *it) { *it->sum = !it->environment->counters && it->environment->reduction_buffer; }
