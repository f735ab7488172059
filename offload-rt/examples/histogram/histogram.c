/* The kernel for CUDA, AMD and Level Zero. `cargo xtask kernels` compiles it to the files beside it. */
#include <offload_kernel.h>

OFFLOAD_KERNEL(histogram, (const OFFLOAD_GLOBAL uint32_t *, words), (OFFLOAD_GLOBAL uint32_t *, bins),
               (uint64_t, count)) {
    OFFLOAD_BLOCK_ARRAY(uint32_t, table, 256);
    OFFLOAD_FOR_IN_BLOCK(bin, 256) table[bin] = 0;
    offload_barrier();
    OFFLOAD_FOR_ITEMS(i, count)
        for (int shift = 0; shift < 32; shift += 8) offload_block_add(&table[words[i] >> shift & 255], 1);
    offload_barrier();
    OFFLOAD_FOR_IN_BLOCK(bin, 256)
        if (table[bin] != 0) offload_atomic_add(&bins[bin], table[bin]);
}
