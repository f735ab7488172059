/* One step of heat diffusion. `from` has one more row than `to` at each end, and rows wrap round. */
#include <offload_kernel.h>

enum { WIDTH = 256 };

OFFLOAD_KERNEL(diffuse, (const OFFLOAD_GLOBAL float *, from), (OFFLOAD_GLOBAL float *, to), (uint64_t, count)) {
    OFFLOAD_FOR_ITEMS(i, count) {
        uint64_t row = i / WIDTH * WIDTH + WIDTH;
        float beside = from[row + (i + 1) % WIDTH] + from[row + (i + WIDTH - 1) % WIDTH];
        to[i] = (from[i] + from[i + 2 * WIDTH] + beside) / 4;
    }
}
