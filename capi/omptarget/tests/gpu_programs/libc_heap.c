// The heap is mapped beforehand, so it has an end. LLVM's allocator needs its slabs aligned to their size.
// env: LIBOMPTARGET_HEAP_SIZE=16777216
// llvm-fails: it calls the driver for each block while the kernel waits, and so has no limit
// stderr: malloc of 2097152 bytes has no room; raise LIBOMPTARGET_HEAP_SIZE
#include "../rpc/client.h"

enum { SLAB = 2 << 20, TRIES = 10 };

int main(void) {
  Word slabs[TRIES], again;
#pragma omp target map(from : slabs, again)
  {
    for (int i = 0; i < TRIES; i++) slabs[i] = ask(MALLOC, SLAB, 0, 0);
    tell(FREE, slabs[0]), tell(FREE, 0);
    // A free has no reply, so it may still be on its way.
    while (!(again = ask(MALLOC, SLAB, 0, 0))) {}
  }
  int count = 0;
  for (int i = 0; i < TRIES; i++) {
    CHECK(slabs[i] % SLAB == 0);
    count += slabs[i] != 0;
  }
  CHECK(count >= 7 && count <= 8 && again == slabs[0]);
  printf("%d slabs\n", count);
}
