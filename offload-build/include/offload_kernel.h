/* One source for CPUs and GPUs. SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * A kernel must be right for any number of blocks, and any number of threads in a block. On the CPU
 * a block has one thread. The loops below keep to that. */
#ifndef OFFLOAD_KERNEL_H
#define OFFLOAD_KERNEL_H

#ifndef OFFLOAD_NO_MATH
#include <offload_math.h>
#endif
#include <stdint.h>

#if defined(__NVPTX__) || defined(__AMDGPU__) || defined(__SPIRV__)
#define OFFLOAD_ON_GPU 1
#else
#define OFFLOAD_ON_GPU 0
#endif

#define OFFLOAD_INLINE static inline __attribute__((always_inline, unused))

/* Applies `f` to each of up to 18 `(type, name)` pairs. */
#define OFFLOAD_EACH_(f, ...) __VA_OPT__(OFFLOAD_SCAN_(OFFLOAD_STEP_(f, __VA_ARGS__)))
#define OFFLOAD_STEP_(f, pair, ...) f pair __VA_OPT__(OFFLOAD_AGAIN_ OFFLOAD_CALL_(f, __VA_ARGS__))
#define OFFLOAD_AGAIN_() OFFLOAD_STEP_
#define OFFLOAD_CALL_ ()
#define OFFLOAD_SCAN_(...) OFFLOAD_SCAN4_(OFFLOAD_SCAN4_(OFFLOAD_SCAN4_(OFFLOAD_SCAN4_(__VA_ARGS__))))
#define OFFLOAD_SCAN4_(...) OFFLOAD_SAME_(OFFLOAD_SAME_(OFFLOAD_SAME_(OFFLOAD_SAME_(__VA_ARGS__))))
#define OFFLOAD_SAME_(...) __VA_ARGS__
#define OFFLOAD_REST_(...) OFFLOAD_DROP_(__VA_ARGS__)
#define OFFLOAD_DROP_(first, ...) __VA_ARGS__
#define OFFLOAD_PARAMETER_(type, name) , type name

#if OFFLOAD_ON_GPU
#include <gpuintrin.h>

/* Qualifies what a pointer to device, host or shared memory points to, and global variables. */
#define OFFLOAD_GLOBAL __gpu_global
/* Qualifies what a pointer to block memory points to. */
#define OFFLOAD_BLOCK __gpu_local
/* Qualifies what a pointer to either points to. */
#define OFFLOAD_ANY __gpu_generic
/* Declares an uninitialised array that a block's threads share. */
#define OFFLOAD_BLOCK_ARRAY(type, name, length) \
    static __gpu_local type name[length] __attribute__((loader_uninitialized))

/* OFFLOAD_KERNEL(name, (type, parameter), ...) { body } defines a kernel. In its body,
 * OFFLOAD_BLOCK_MEMORY points to the launch's dynamic block memory. */
#ifdef __SPIRV__
#define OFFLOAD_KERNEL(name, ...) \
    __gpu_kernel void name(OFFLOAD_REST_(OFFLOAD_EACH_(OFFLOAD_PARAMETER_, __VA_ARGS__), \
                                         __gpu_local uint64_t *offload_block_memory_ __attribute__((unused))))
#else
extern __gpu_local uint64_t offload_block_memory_[] __attribute__((aligned(16)));
#define OFFLOAD_KERNEL(name, ...) \
    __gpu_kernel void name(OFFLOAD_REST_(OFFLOAD_EACH_(OFFLOAD_PARAMETER_, __VA_ARGS__)))
#endif
#define OFFLOAD_BLOCK_MEMORY ((OFFLOAD_BLOCK void *)offload_block_memory_)

#define OFFLOAD_AXIS_(axis, index) \
    OFFLOAD_INLINE uint32_t offload_block_##axis(void) { return __gpu_block_id_##axis(); } \
    OFFLOAD_INLINE uint32_t offload_blocks_##axis(void) { return __gpu_num_blocks_##axis(); } \
    OFFLOAD_INLINE uint32_t offload_thread_##axis(void) { return __gpu_thread_id_##axis(); } \
    OFFLOAD_INLINE uint32_t offload_threads_##axis(void) { return __gpu_num_threads_##axis(); }

/* Every thread of the block must get here. Clang's own barrier orders memory only on NVIDIA. */
#ifdef __SPIRV__
__attribute__((overloadable, convergent)) void __spirv_ControlBarrier(int, int, int);
__attribute__((overloadable, convergent)) void __spirv_MemoryBarrier(int, int);
/* Scopes: 1 device, 2 block. Bits: 0x8 acquire and release, 0x100 block memory, 0x200 global memory. */
OFFLOAD_INLINE void offload_barrier(void) { __spirv_ControlBarrier(2, 2, 0x308); }
#else
OFFLOAD_INLINE void offload_barrier(void) {
#ifdef __AMDGPU__
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
#endif
    __gpu_sync_threads();
}
#endif

/* Runs its body once for each of `count` items, over the whole grid. */
#define OFFLOAD_FOR_ITEMS(item, count) \
    for (uint64_t item = (uint64_t)offload_block() * offload_threads() + offload_thread(), \
                  item##_end_ = (count); \
         item < item##_end_; item += (uint64_t)offload_blocks() * offload_threads())

#else
#include <offload_host.h>

#define OFFLOAD_GLOBAL
#define OFFLOAD_BLOCK
#define OFFLOAD_ANY
#define OFFLOAD_BLOCK_ARRAY(type, name, length) type name[length]

static _Thread_local struct { uint32_t block[3], blocks[3]; void *memory; } offload_place_;

#define OFFLOAD_FIELD_(type, name) type name;
#define OFFLOAD_SIZE_(type, name) sizeof(type),
#define OFFLOAD_ALIGNMENT_(type, name) _Alignof(type),
#define OFFLOAD_ARGUMENT_(type, name) , in->name
#define OFFLOAD_KERNEL(name, ...) \
    static void name##_body_(OFFLOAD_REST_(OFFLOAD_EACH_(OFFLOAD_PARAMETER_, __VA_ARGS__))); \
    OFFLOAD_PARAMETERS(name, OFFLOAD_EACH_(OFFLOAD_SIZE_, __VA_ARGS__)); \
    OFFLOAD_ALIGNMENTS(name, OFFLOAD_EACH_(OFFLOAD_ALIGNMENT_, __VA_ARGS__)); \
    OFFLOAD_WHOLE_BLOCKS(name); \
    void name(const offload_block_range *range, const void *arguments) { \
        const struct { OFFLOAD_EACH_(OFFLOAD_FIELD_, __VA_ARGS__) } *in __attribute__((unused)) = arguments; \
        offload_enter_(range); \
        for (uint64_t left = range->end - range->first; left > 0; left--, offload_next_block_()) { \
            name##_body_(OFFLOAD_REST_(OFFLOAD_EACH_(OFFLOAD_ARGUMENT_, __VA_ARGS__))); \
        } \
    } \
    static void name##_body_(OFFLOAD_REST_(OFFLOAD_EACH_(OFFLOAD_PARAMETER_, __VA_ARGS__)))
#define OFFLOAD_BLOCK_MEMORY (offload_place_.memory)

OFFLOAD_INLINE void offload_enter_(const offload_block_range *range) {
    uint64_t rest = range->first;
    for (int axis = 0; axis < 3; axis++) {
        offload_place_.blocks[axis] = range->grid[axis];
        offload_place_.block[axis] = (uint32_t)(rest % range->grid[axis]);
        rest /= range->grid[axis];
    }
    offload_place_.memory = range->block_memory;
}

OFFLOAD_INLINE void offload_next_block_(void) {
    for (int axis = 0; axis < 3 && ++offload_place_.block[axis] == offload_place_.blocks[axis]; axis++)
        offload_place_.block[axis] = 0;
}

#define OFFLOAD_AXIS_(axis, index) \
    OFFLOAD_INLINE uint32_t offload_block_##axis(void) { return offload_place_.block[index]; } \
    OFFLOAD_INLINE uint32_t offload_blocks_##axis(void) { return offload_place_.blocks[index]; } \
    OFFLOAD_INLINE uint32_t offload_thread_##axis(void) { return 0; } \
    OFFLOAD_INLINE uint32_t offload_threads_##axis(void) { return 1; }

OFFLOAD_INLINE void offload_barrier(void) {}

OFFLOAD_INLINE uint64_t offload_share_(uint64_t count, uint64_t block) {
    uint64_t blocks = offload_place_.blocks[0], longer = count % blocks;
    return count / blocks * block + (block < longer ? block : longer);
}

/* Contiguous, so that it vectorises. */
#define OFFLOAD_FOR_ITEMS(item, count) \
    for (uint64_t item##_all_ = (count), item = offload_share_(item##_all_, offload_block()), \
                  item##_end_ = offload_share_(item##_all_, offload_block() + 1ull); \
         item < item##_end_; item++)
#endif

/* offload_block_x(), offload_blocks_x(), offload_thread_x() and offload_threads_x(), and so for y and z. */
OFFLOAD_AXIS_(x, 0) OFFLOAD_AXIS_(y, 1) OFFLOAD_AXIS_(z, 2)

/* A launch along one axis uses x. The loops and the launch environment are for such launches. */
OFFLOAD_INLINE uint32_t offload_block(void) { return offload_block_x(); }
OFFLOAD_INLINE uint32_t offload_blocks(void) { return offload_blocks_x(); }
OFFLOAD_INLINE uint32_t offload_thread(void) { return offload_thread_x(); }
OFFLOAD_INLINE uint32_t offload_threads(void) { return offload_threads_x(); }

#include <offload_warp.h>

/* Runs its body once for each of `count` indices, over the threads of this block. */
#define OFFLOAD_FOR_IN_BLOCK(index, count) \
    for (uint32_t index = offload_thread(), index##_end_ = (count); index < index##_end_; \
         index += offload_threads())

/* Atomic among all threads of the device, and relaxed. Each gives the value that it found. All take
 * integers, and the first three also floats. */
#define offload_atomic_add(at, value) \
    __scoped_atomic_fetch_add(at, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define offload_atomic_min(at, value) \
    __scoped_atomic_fetch_min(at, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define offload_atomic_max(at, value) \
    __scoped_atomic_fetch_max(at, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define offload_atomic_exchange(at, value) \
    __scoped_atomic_exchange_n(at, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define offload_atomic_compare_exchange(at, expected, value) __extension__({ \
    __typeof__(*(at) + 0) offload_found_ = (expected); \
    __scoped_atomic_compare_exchange_n(at, &offload_found_, value, 0, __ATOMIC_RELAXED, \
                                       __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE); \
    offload_found_; })

/* Adds to block memory, atomically among the block's threads. It gives nothing. */
#if OFFLOAD_ON_GPU
#define offload_block_add(at, value) \
    ((void)__scoped_atomic_fetch_add(at, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP))
#else
#define offload_block_add(at, value) ((void)(*(at) += (value)))
#endif

/* What a launch provides. A kernel that wants it takes it as its first parameter. */
typedef struct offload_environment {
    uint64_t reduction_, spilled_, mailbox_;
    uint32_t block_memory_bytes; /* what the launch got, which is zero if it runs with none */
    uint32_t reduction_bytes;    /* of each block */
} offload_environment;

/* This block's dynamic memory, wherever the launch has put it. Only for the body of a kernel. */
#define offload_block_memory(environment) \
    ((environment).spilled_ == 0 ? (OFFLOAD_ANY void *)OFFLOAD_BLOCK_MEMORY \
        : (OFFLOAD_ANY void *)(OFFLOAD_GLOBAL void *)((environment).spilled_ + \
              offload_block() * (((environment).block_memory_bytes + 63ull) & ~63ull)))

/* The reduction buffer: `reduction_bytes` for each block, uninitialised. */
OFFLOAD_INLINE OFFLOAD_GLOBAL void *offload_reduction_buffer(offload_environment environment) {
    return (OFFLOAD_GLOBAL void *)(environment.reduction_ + 64);
}

#if defined(__SPIRV__)
#define OFFLOAD_FENCE_() __spirv_MemoryBarrier(1, 0x208)
#elif defined(__NVPTX__)
/* Clang widens a fence of the device's scope to the system's, which also waits for the bus. */
#define OFFLOAD_FENCE_() __asm__ volatile("fence.acq_rel.gpu;" ::: "memory")
#else
#define OFFLOAD_FENCE_() __scoped_atomic_thread_fence(__ATOMIC_ACQ_REL, __MEMORY_SCOPE_DEVICE)
#endif

enum { OFFLOAD_CELLS_ = OFFLOAD_ON_GPU ? 256 : 1 };

/* Defines `void name(environment, type value, type *result)`, which combines the values of all threads
 * and writes the result once. Every thread calls it, and a launch has one such call; for several
 * values use a struct. It needs a reduction buffer of `sizeof(type)` bytes a block. The order is
 * fixed by the geometry, so a result repeats exactly. */
#define OFFLOAD_REDUCTION(name, type, identity, combine) \
    OFFLOAD_INLINE type name##_in_block_(type value) { \
        static_assert(sizeof(type) <= 128, "a reduction keeps 256 values in block memory"); \
        OFFLOAD_BLOCK_ARRAY(type, cells, OFFLOAD_CELLS_); \
        for (uint32_t first = OFFLOAD_CELLS_; first < offload_threads(); first += OFFLOAD_CELLS_) { \
            if (offload_thread() - first < OFFLOAD_CELLS_) cells[offload_thread() - first] = value; \
            offload_barrier(); \
            if (offload_thread() < OFFLOAD_CELLS_ && offload_thread() + first < offload_threads()) { \
                type other = cells[offload_thread()]; \
                value = combine(value, other); \
            } \
            offload_barrier(); \
        } \
        if (offload_thread() < OFFLOAD_CELLS_) cells[offload_thread()] = value; \
        uint32_t left = offload_threads() < OFFLOAD_CELLS_ ? offload_threads() : OFFLOAD_CELLS_; \
        for (; left > 1; left -= left / 2) { \
            offload_barrier(); \
            if (offload_thread() < left / 2) { \
                type other = cells[offload_thread() + left - left / 2]; \
                cells[offload_thread()] = value = combine(value, other); \
            } \
        } \
        return value; \
    } \
    OFFLOAD_INLINE void name(offload_environment environment, type value, OFFLOAD_GLOBAL type *result) { \
        OFFLOAD_BLOCK_ARRAY(uint32_t, earlier_blocks, 1); \
        OFFLOAD_GLOBAL type *partials = (OFFLOAD_GLOBAL type *)offload_reduction_buffer(environment); \
        value = name##_in_block_(value); \
        if (offload_thread() == 0) { \
            partials[offload_block()] = value; \
            OFFLOAD_FENCE_(); \
            earlier_blocks[0] = offload_atomic_add((OFFLOAD_GLOBAL uint32_t *)environment.reduction_, 1); \
            OFFLOAD_FENCE_(); \
        } \
        offload_barrier(); \
        if (earlier_blocks[0] + 1 < offload_blocks()) return; \
        OFFLOAD_FENCE_(); \
        value = identity; \
        OFFLOAD_FOR_IN_BLOCK(block, offload_blocks()) { \
            type partial = partials[block]; \
            value = combine(value, partial); \
        } \
        value = name##_in_block_(value); \
        if (offload_thread() == 0) *result = value; \
    }

#define OFFLOAD_ADD(a, b) ((a) + (b))

#endif
