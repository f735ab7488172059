/* Calls from a running kernel to the host. SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * They need a launch with a mailbox. Without one, each does nothing and gives zero. */
#ifndef OFFLOAD_MAILBOX_H
#define OFFLOAD_MAILBOX_H

#include <offload_kernel.h>

enum { OFFLOAD_SLOTS_ = 64, OFFLOAD_TEXT_BYTES_ = 456 };
enum { OFFLOAD_MALLOC_, OFFLOAD_FREE_, OFFLOAD_PRINT_, OFFLOAD_HANDLER_ };

typedef struct {
    uint32_t padding;
    uint32_t waiting;
    uint32_t service, detail;
    uint64_t words[4], reply;
    char text[OFFLOAD_TEXT_BYTES_];
} offload_slot_;

/* The slots are in host memory. Their locks are in device memory: atomics across the bus are slow,
 * and a virtual machine may have none. */
typedef struct { offload_slot_ slots[OFFLOAD_SLOTS_]; uint64_t locks; } offload_mailbox_;

/* Any other word means that a lock is free, so its memory needs no initialising. */
#define OFFLOAD_LOCKED_ 0x6c0f9b3e51d7a482ull

typedef struct { uint32_t service, detail; uint64_t words[4]; const char *text; } offload_request_;

#ifdef __SPIRV__
/* A running kernel need not see the host's writes there, so no launch has a mailbox. */
#define offload_send_(environment, ...) ((void)(environment), 0ull)
#else

#if OFFLOAD_ON_GPU
#define OFFLOAD_PAUSE_() __gpu_thread_suspend()
#else
int sched_yield(void);
#define OFFLOAD_PAUSE_() sched_yield()
#endif

OFFLOAD_INLINE uint64_t offload_exchange_(uint64_t address, offload_request_ request) {
    OFFLOAD_GLOBAL offload_mailbox_ *mailbox = (OFFLOAD_GLOBAL offload_mailbox_ *)address;
    OFFLOAD_GLOBAL uint64_t *locks = (OFFLOAD_GLOBAL uint64_t *)mailbox->locks;
    uint32_t index = (offload_block() * 7 + offload_thread() / 32) % OFFLOAD_SLOTS_;
    while (offload_atomic_exchange(&locks[index], OFFLOAD_LOCKED_) == OFFLOAD_LOCKED_) {
        index = (index + 1) % OFFLOAD_SLOTS_;
        OFFLOAD_PAUSE_();
    }
    OFFLOAD_FENCE_();
    OFFLOAD_GLOBAL offload_slot_ *slot = &mailbox->slots[index];
    slot->service = request.service;
    slot->detail = request.detail;
    for (int word = 0; word < 4; word++) slot->words[word] = request.words[word];
    for (int at = 0; request.text && at < OFFLOAD_TEXT_BYTES_; at++)
        if (!(slot->text[at] = request.text[at])) break;
    __scoped_atomic_store_n(&slot->waiting, 1, __ATOMIC_RELEASE, __MEMORY_SCOPE_SYSTEM);
    while (__scoped_atomic_load_n(&slot->waiting, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_SYSTEM)) OFFLOAD_PAUSE_();
    uint64_t reply = slot->reply;
    __scoped_atomic_store_n(&locks[index], 0, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
    return reply;
}

OFFLOAD_INLINE uint64_t offload_take_turns_(uint64_t mailbox, offload_request_ request) {
    if (mailbox == 0) return 0;
#if OFFLOAD_ON_GPU
    /* One lane at a time: where lanes run in lockstep, one that spins would stall one with a slot. */
    uint64_t lanes = __gpu_lane_mask(), reply = 0;
    for (uint64_t left = lanes; left != 0; left &= left - 1) {
        if (__gpu_lane_id() == (uint32_t)__builtin_ctzll(left)) reply = offload_exchange_(mailbox, request);
        __gpu_sync_lane(lanes);
    }
    return reply;
#else
    return offload_exchange_(mailbox, request);
#endif
}

#define offload_send_(environment, ...) offload_take_turns_((environment).mailbox_, (offload_request_){__VA_ARGS__})
#endif

/* Device memory from the mailbox's heap, aligned to 16 bytes. Null if the heap is spent, or for no bytes. */
OFFLOAD_INLINE OFFLOAD_GLOBAL void *offload_malloc(offload_environment environment, [[maybe_unused]] uint64_t size) {
    return (OFFLOAD_GLOBAL void *)offload_send_(environment, .service = OFFLOAD_MALLOC_, .words = {size});
}

/* The block may be handed out again at once. */
OFFLOAD_INLINE void offload_free(offload_environment environment, OFFLOAD_GLOBAL void *block) {
    if (block) (void)offload_send_(environment, .service = OFFLOAD_FREE_, .words = {(uint64_t)block});
}

/* offload_call(environment, number, up to four integers) gives what the handler of that number returns. */
#define offload_call(environment, number, ...) \
    offload_send_(environment, .service = OFFLOAD_HANDLER_, .detail = (number), .words = {__VA_ARGS__})

/* offload_print(environment, text, up to four numbers) prints the text, with a number for each {}. */
#define offload_print(environment, format, ...) \
    OFFLOAD_PRINT4_(environment, format, __VA_ARGS__ __VA_OPT__(,) 0, 0, 0, 0)
#define OFFLOAD_PRINT4_(environment, format, a, b, c, d, ...) \
    ((void)offload_send_(environment, .service = OFFLOAD_PRINT_, .text = (format), \
        .detail = OFFLOAD_SORT_(a) | OFFLOAD_SORT_(b) << 8 | OFFLOAD_SORT_(c) << 16 | OFFLOAD_SORT_(d) << 24, \
        .words = {OFFLOAD_BITS_(a), OFFLOAD_BITS_(b), OFFLOAD_BITS_(c), OFFLOAD_BITS_(d)}))
#define OFFLOAD_SORT_(value) \
    _Generic(value, float: 'f', double: 'd', unsigned long: 'u', unsigned long long: 'u', default: 'i')
#define OFFLOAD_BITS_(value) \
    _Generic(value, float: __builtin_bit_cast(uint32_t, (float)(value)), \
             double: __builtin_bit_cast(uint64_t, (double)(value)), default: (uint64_t)(value))

#endif
