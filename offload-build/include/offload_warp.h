/* Warps, and sums over a block. It is part of offload_kernel.h. SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * A warp is a group of a block's threads that exchange values without memory. Its size differs between
 * devices, the last warp of a block may be short, and on the CPU a warp is one thread. */
#ifndef OFFLOAD_WARP_H
#define OFFLOAD_WARP_H

OFFLOAD_INLINE uint32_t offload_block_volume_(void) {
    return offload_threads_x() * offload_threads_y() * offload_threads_z();
}

/* offload_lane() is this thread's place among the offload_lanes() threads of its warp. */
#if defined(__SPIRV__)
OFFLOAD_INLINE uint32_t offload_lane(void) { return __gpu_lane_id(); }
OFFLOAD_INLINE uint32_t offload_lanes(void) { return __gpu_num_lanes(); }
OFFLOAD_INLINE uint32_t offload_read_lane_(uint32_t word, uint32_t lane) {
    return __builtin_spirv_subgroup_shuffle(word, lane);
}
OFFLOAD_INLINE uint32_t offload_warp_(void) { return __builtin_spirv_subgroup_id(); }
OFFLOAD_INLINE uint32_t offload_warps_(void) { return __builtin_spirv_num_subgroups(); }
#elif OFFLOAD_ON_GPU
/* Both vendors fill warps in this order. */
OFFLOAD_INLINE uint32_t offload_rank_(void) {
    return (offload_thread_z() * offload_threads_y() + offload_thread_y()) * offload_threads_x() + offload_thread_x();
}
OFFLOAD_INLINE uint32_t offload_lane(void) { return offload_rank_() % __gpu_num_lanes(); }
OFFLOAD_INLINE uint32_t offload_lanes(void) {
    uint32_t left = offload_block_volume_() - (offload_rank_() - offload_lane());
    return left < __gpu_num_lanes() ? left : __gpu_num_lanes();
}
OFFLOAD_INLINE uint32_t offload_read_lane_(uint32_t word, uint32_t lane) {
    return __gpu_shuffle_idx_u32(~0ull >> (64 - offload_lanes()), lane, word, __gpu_num_lanes());
}
OFFLOAD_INLINE uint32_t offload_warp_(void) { return offload_rank_() / __gpu_num_lanes(); }
OFFLOAD_INLINE uint32_t offload_warps_(void) { return (offload_block_volume_() - 1) / __gpu_num_lanes() + 1; }
#else
OFFLOAD_INLINE uint32_t offload_lane(void) { return 0; }
OFFLOAD_INLINE uint32_t offload_lanes(void) { return 1; }
OFFLOAD_INLINE uint32_t offload_read_lane_(uint32_t word, [[maybe_unused]] uint32_t lane) { return word; }
#endif

OFFLOAD_INLINE uint64_t offload_shuffle_bits_(uint64_t bits, uint32_t bytes, uint64_t lane) {
    uint32_t from = lane < offload_lanes() ? (uint32_t)lane : offload_lane();
    uint64_t low = offload_read_lane_((uint32_t)bits, from);
    return bytes <= 4 ? low : (uint64_t)offload_read_lane_((uint32_t)(bits >> 32), from) << 32 | low;
}

/* Gives the value that another lane passes, or this thread's own if the warp has no such lane. Every
 * thread of the warp must get here. The value is a number of up to eight bytes. */
#define offload_shuffle(value, lane) __extension__({ \
    union { uint64_t bits; __typeof__(((void)0, (value))) number; } offload_word_ = {0}; \
    static_assert(sizeof offload_word_ == 8, "a shuffle moves up to eight bytes"); \
    offload_word_.number = (value); \
    offload_word_.bits = offload_shuffle_bits_(offload_word_.bits, sizeof offload_word_.number, (lane)); \
    offload_word_.number; })
#define offload_shuffle_down(value, distance) offload_shuffle(value, (uint64_t)offload_lane() + (distance))
#define offload_shuffle_up(value, distance) offload_shuffle(value, (uint64_t)offload_lane() - (distance))
#define offload_shuffle_xor(value, mask) offload_shuffle(value, offload_lane() ^ (mask))

#if OFFLOAD_ON_GPU
enum { OFFLOAD_WARP_CELLS_ = 32 };

/* The first lane of each warp gathers its warp's sum, and then every thread adds up those of all warps.
 * The loops test at their end: PoCL's compile time doubles with each barrier that may be skipped. */
#define OFFLOAD_BLOCK_SUM_(type) \
    OFFLOAD_INLINE type offload_sum_##type##_(type value) { \
        OFFLOAD_BLOCK_ARRAY(type, cells, OFFLOAD_WARP_CELLS_); \
        uint32_t distance = 1, first = 0; \
        do { \
            type other = offload_shuffle_down(value, distance); \
            value += offload_lane() + distance < offload_lanes() ? other : 0; \
        } while ((distance *= 2) < offload_lanes()); \
        type sum = 0; \
        do { \
            if (offload_lane() == 0 && offload_warp_() - first < OFFLOAD_WARP_CELLS_) \
                cells[offload_warp_() - first] = value; \
            offload_barrier(); \
            for (uint32_t cell = 0; cell < OFFLOAD_WARP_CELLS_ && first + cell < offload_warps_(); cell++) \
                sum += cells[cell]; \
            offload_barrier(); \
        } while ((first += OFFLOAD_WARP_CELLS_) < offload_warps_()); \
        return sum; \
    }
#else
#define OFFLOAD_BLOCK_SUM_(type) OFFLOAD_INLINE type offload_sum_##type##_(type value) { return value; }
#endif
OFFLOAD_BLOCK_SUM_(uint32_t) OFFLOAD_BLOCK_SUM_(uint64_t) OFFLOAD_BLOCK_SUM_(float) OFFLOAD_BLOCK_SUM_(double)

/* Gives every thread the sum of the values that the block's threads pass, and every one must get here.
 * Integers wrap. The order is fixed by the block's shape, so a result repeats exactly. */
#define offload_block_sum(value) ((__typeof__(+(value)))_Generic(+(value), \
    int: offload_sum_uint32_t_, unsigned: offload_sum_uint32_t_, \
    long: offload_sum_uint64_t_, unsigned long: offload_sum_uint64_t_, \
    long long: offload_sum_uint64_t_, unsigned long long: offload_sum_uint64_t_, \
    _Float16: offload_sum_float_, float: offload_sum_float_, double: offload_sum_double_)(value))

#endif
