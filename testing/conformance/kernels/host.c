/* The suite's kernels for the CPU. src/kernels.rs says what each must do. */
#include <offload_host.h>

static uint64_t block_threads(const offload_block_range *range) {
    return (uint64_t)range->block[0] * range->block[1] * range->block[2];
}

static uint32_t packed(uint64_t linear, const uint32_t shape[3]) {
    uint64_t row = linear / shape[0];
    return (uint32_t)(linear % shape[0] | row % shape[1] << 5 | row / shape[1] << 10);
}

OFFLOAD_PARAMETERS(saxpy, 4, 8, 8, 8);
void saxpy(const offload_block_range *range, const void *arguments) {
    const struct { float a; const float *x; float *y; uint64_t count; } *in = arguments;
    uint64_t first, end;
    offload_items(range, in->count, &first, &end);
    for (uint64_t i = first; i < end; i++) in->y[i] += in->a * in->x[i];
}

OFFLOAD_PARAMETERS(coordinates, 8, 8);
void coordinates(const offload_block_range *range, const void *arguments) {
    const struct { uint32_t *out; uint64_t count; } *in = arguments;
    uint64_t threads = block_threads(range);
    for (uint64_t i = range->first * threads; i < range->end * threads && i < in->count; i++)
        in->out[i] = packed(i / threads, range->grid) | packed(i % threads, range->block) << 15;
}

OFFLOAD_PARAMETERS(reverse_blocks, 8, 8);
void reverse_blocks(const offload_block_range *range, const void *arguments) {
    const struct { uint32_t *data; uint64_t count; } *in = arguments;
    uint32_t *shared = range->block_memory;
    for (uint64_t block = range->first; block < range->end && block < in->count / 64; block++) {
        for (int i = 0; i < 64; i++) shared[i] = in->data[block * 64 + i];
        for (int i = 0; i < 64; i++) in->data[block * 64 + i] = shared[63 - i];
    }
}

OFFLOAD_PARAMETERS(wide, 8, 4, 8, 320, 8);
void wide(const offload_block_range *range, const void *arguments) {
    const struct { uint64_t count; uint32_t a; uint64_t b; uint32_t table[80], *out; } *in = arguments;
    uint64_t first, end;
    offload_items(range, in->count < 80 ? in->count : 80, &first, &end);
    for (uint64_t i = first; i < end; i++) in->out[i] = in->a + (uint32_t)(in->b >> 32) + in->table[i];
}

uint32_t counter = 41;

void bump(const offload_block_range *range, const void *arguments) {
    (void)arguments;
    if (range->first == 0) counter++;
}
