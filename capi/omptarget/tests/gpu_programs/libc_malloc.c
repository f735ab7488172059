// Every lane allocates through the host, and a host call has the C library's opcode.
// env: LIBOMPTARGET_HEAP_SIZE=16777216
#include "../rpc/client.h"

static Word doubled(void *number) { return 2 * *(int *)number; }

int main(void) {
  Word function = (Word)doubled, total = 0;
  // LLVM's server frees through the driver while the kernel runs, which the simulator refuses.
  int frees = !getenv("ON_LLVM");
  // All rounds together take more than the heap has, so each one's frees must have been seen.
  for (int round = 0; round < 6; round++) {
#pragma omp target parallel num_threads(64) map(total)
    {
      int lane = omp_get_thread_num(), size = 65536 + 16 * lane;
      int *block = (int *)ask(MALLOC, size, 0, 0);
      block[0] = lane, block[size / 4 - 1] = 1;
#pragma omp barrier
      Port port = open_port(HOST_CALL);
      send_bytes(&port, block, sizeof(int));
      send(&port, function, 0, 0);
      Word result = finish(&port) + block[size / 4 - 1];
#pragma omp atomic
      total += result;
      if (frees) tell(FREE, (Word)block);
    }
  }
  CHECK(total == 6 * 64 * 64);
  printf("%llu\n", total);
}
