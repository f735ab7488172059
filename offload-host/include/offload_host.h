/* Kernels for offload's host back end. SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef OFFLOAD_HOST_H
#define OFFLOAD_HOST_H

#include <stdint.h>

/* The blocks that one call runs. The calls of one launch cover the grid once, on any cores. */
typedef struct offload_block_range {
    uint64_t first, end; /* blocks, numbered with x varying fastest */
    uint32_t grid[3], block[3];
    void *block_memory; /* 64-byte aligned, and this call's alone */
    uint64_t block_memory_bytes;
} offload_block_range;

/* A grid kernel. Its arguments are laid out like the fields of a struct. */
typedef void offload_grid_kernel(const offload_block_range *range, const void *arguments);

/* Declares the size of each parameter of a kernel, so that launches are checked against them. */
#define OFFLOAD_PARAMETERS(kernel, ...) OFFLOAD_EXPORT_ const uint32_t kernel##_parameters[] = {__VA_ARGS__}

/* Declares their alignments, so that offsets are checked too. */
#define OFFLOAD_ALIGNMENTS(kernel, ...) OFFLOAD_EXPORT_ const uint32_t kernel##_alignments[] = {__VA_ARGS__}

/* Declares that a kernel runs each block as one thread, and wants only a few blocks for each core. */
#define OFFLOAD_WHOLE_BLOCKS(kernel) OFFLOAD_EXPORT_ const uint8_t kernel##_whole_blocks = 1

#ifdef __cplusplus
#define OFFLOAD_EXPORT_ extern "C"
#else
#define OFFLOAD_EXPORT_
#endif

/* This call's contiguous share of `count` items: from *first up to *end. */
static inline void offload_items(const offload_block_range *range, uint64_t count, uint64_t *first,
                                 uint64_t *end) {
    uint64_t blocks = (uint64_t)range->grid[0] * range->grid[1] * range->grid[2];
    *first = (uint64_t)((__uint128_t)range->first * count / blocks);
    *end = (uint64_t)((__uint128_t)range->end * count / blocks);
}

#endif
