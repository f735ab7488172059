/* One kernel, with its CPU build. The tests compile that, and the image comes from
   clang-22 -O2 -ffreestanding -nogpulib --target=spirv64v1.2 -c kernel.c -o kernel.spv */
struct terms { unsigned at[3]; };

#ifdef __SPIRV__
#include <gpuintrin.h>

__attribute__((visibility("protected"))) __gpu_global unsigned counter = 41;

__gpu_kernel void store(struct terms terms, __gpu_local unsigned *scratch,
                        __gpu_global unsigned *out) {
    scratch[0] = terms.at[2] + counter;
    *out = scratch[0];
}
#else
unsigned counter = 41;

void store(const void *range, const void *arguments) {
    const struct { struct terms terms; unsigned *out; } *in = arguments;
    (void)range;
    *in->out = in->terms.at[2] + counter;
}
#endif
