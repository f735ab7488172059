/* The suite's kernels for GPUs. src/kernels.rs says what each must do, and `cargo xtask kernels`
   compiles them to the files beside this one. */
#include <offload_kernel.h>

#define KERNEL __gpu_kernel void

static uint64_t first_item(void) {
    return (uint64_t)__gpu_block_id_x() * __gpu_num_threads_x() + __gpu_thread_id_x();
}

static uint64_t stride(void) { return (uint64_t)__gpu_num_blocks_x() * __gpu_num_threads_x(); }

KERNEL saxpy(float a, const __gpu_global float *x, __gpu_global float *y, uint64_t count) {
    for (uint64_t i = first_item(); i < count; i += stride()) y[i] += a * x[i];
}

KERNEL coordinates(__gpu_global uint32_t *out, uint64_t count) {
    uint32_t bx = __gpu_block_id_x(), by = __gpu_block_id_y(), bz = __gpu_block_id_z();
    uint32_t tx = __gpu_thread_id_x(), ty = __gpu_thread_id_y(), tz = __gpu_thread_id_z();
    uint64_t i = ((uint64_t)bz * __gpu_num_blocks_y() + by) * __gpu_num_blocks_x() + bx;
    i = ((i * __gpu_num_threads_z() + tz) * __gpu_num_threads_y() + ty) * __gpu_num_threads_x() + tx;
    if (i < count) out[i] = bx | by << 5 | bz << 10 | (tx | ty << 5 | tz << 10) << 15;
}

#ifdef __SPIRV__
KERNEL reverse_blocks(__gpu_global uint32_t *data, uint64_t count, __gpu_local uint32_t *shared) {
#else
extern __gpu_local uint32_t shared[];
KERNEL reverse_blocks(__gpu_global uint32_t *data, uint64_t count) {
#endif
    if (__gpu_block_id_x() >= count / 64) return;
    shared[__gpu_thread_id_x()] = data[first_item()];
    offload_barrier();
    data[first_item()] = shared[63 - __gpu_thread_id_x()];
}

struct table { uint32_t at[80]; };

KERNEL wide(uint64_t count, uint32_t a, uint64_t b, struct table table, __gpu_global uint32_t *out) {
    for (uint64_t i = first_item(); i < count && i < 80; i += stride())
        out[i] = a + (uint32_t)(b >> 32) + table.at[i];
}

__attribute__((visibility("protected"))) __gpu_global uint32_t counter = 41;

KERNEL bump(void) {
    if (first_item() == 0) counter++;
}
