/* The kernel of `offloadctl check`. `cargo xtask kernels` compiles it to the files beside it. */
#include <offload_kernel.h>

OFFLOAD_KERNEL(advance, (OFFLOAD_GLOBAL uint32_t *, words), (uint64_t, count)) {
    OFFLOAD_FOR_ITEMS(i, count) words[i] = 3 * words[i] + 1;
}
