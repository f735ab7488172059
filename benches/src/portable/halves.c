/* It needs F16C to be quick, so it shows which instruction level the runtime loads. */
#include <offload_kernel.h>

OFFLOAD_KERNEL(half_axpy, (float, a), (const OFFLOAD_GLOBAL _Float16 *, x), (OFFLOAD_GLOBAL _Float16 *, y),
               (uint64_t, count)) {
    OFFLOAD_FOR_ITEMS(i, count) y[i] = (_Float16)(a * x[i] + y[i]);
}
