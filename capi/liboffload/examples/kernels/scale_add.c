#include <offload_kernel.h>

#ifdef __AMDGPU__
__attribute__((visibility("protected")))
#endif
OFFLOAD_GLOBAL float bias;

OFFLOAD_KERNEL(scale_add, (const OFFLOAD_GLOBAL float *, x), (OFFLOAD_GLOBAL float *, y), (float, a), (uint32_t, count)) {
    OFFLOAD_FOR_ITEMS(i, count) y[i] += a * x[i] + bias;
}
