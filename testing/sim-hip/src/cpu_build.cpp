// Compiles the HIP source of a Rust kernel for the CPU, and runs it there.
// Blocks run one after another, and a block's threads take turns from one barrier to the next.

#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

namespace simulator {

// The start of `offload_block_range`.
struct Range {
    unsigned long long first, end;
    unsigned grid[3], block[3];
};

struct Fibre {
    ucontext_t context;
    bool has_ended;
};

const size_t STACK_BYTES = 1 << 20;

static thread_local unsigned block, thread;
static thread_local const char *arguments;
static thread_local ucontext_t scheduler;
static thread_local Fibre *fibres;

static void run_thread();

static void run_fibre() {
    run_thread();
    fibres[thread].has_ended = true;
}

static void barrier() { swapcontext(&fibres[thread].context, &scheduler); }

// A barrier that only some of a block's threads reach ends the process.
static void run_block(unsigned threads, char *stacks) {
    for (thread = 0; thread < threads; thread++) {
        Fibre *fibre = &fibres[thread];
        fibre->has_ended = false;
        getcontext(&fibre->context);
        fibre->context.uc_stack = {stacks + thread * STACK_BYTES, 0, STACK_BYTES};
        fibre->context.uc_link = &scheduler;
        makecontext(&fibre->context, run_fibre, 0);
        swapcontext(&scheduler, &fibre->context);
        if (fibre->has_ended != fibres[0].has_ended) abort();
    }
    // Every other round goes backwards, so that a missing barrier is more likely to show.
    for (bool is_backwards = true; !fibres[0].has_ended; is_backwards = !is_backwards) {
        for (unsigned turn = 0; turn < threads; turn++) {
            thread = is_backwards ? threads - 1 - turn : turn;
            swapcontext(&scheduler, &fibres[thread].context);
        }
        for (unsigned other = 0; other < threads; other++)
            if (fibres[other].has_ended != fibres[0].has_ended) abort();
    }
}

extern "C" void offload_sim_kernel(const Range *range, const char *bytes) {
    unsigned threads = range->block[0];
    char *stacks = (char *)malloc(threads * STACK_BYTES);
    fibres = (Fibre *)malloc(threads * sizeof(Fibre));
    if (!stacks || !fibres) abort();
    arguments = bytes;
    for (block = range->first; block < range->end; block++) {
        if (HAS_BARRIER) run_block(threads, stacks);
        else for (thread = 0; thread < threads; thread++) run_thread();
    }
    free(fibres);
    free(stacks);
}

template <typename T> T next_argument(size_t &offset) {
    T value;
    offset = (offset + sizeof(T) - 1) / sizeof(T) * sizeof(T) + sizeof(T);
    memcpy(&value, arguments + offset - sizeof(T), sizeof(T));
    return value;
}

template <typename... T> void call(void (*entry)(T...)) {
    struct InOrder {
        InOrder(void (*entry)(T...), T... values) { entry(values...); }
    };
    // Only braces fix the order in which the arguments are read.
    size_t offset = 0;
    InOrder{entry, next_argument<T>(offset)...};
}

}

#define __builtin_amdgcn_workitem_id_x() simulator::thread
#define __builtin_amdgcn_workgroup_id_x() simulator::block
#define __builtin_amdgcn_s_barrier() simulator::barrier()
#define __builtin_amdgcn_fence(order, scope) __atomic_thread_fence(order)
#define __asm__(name)

// The first word of a list of attributes says what becomes of it.
#define __attribute__(list) ATTRIBUTES list
#define ATTRIBUTES(first, ...) ATTRIBUTE_##first
#define ATTRIBUTE_device
#define ATTRIBUTE_global static
#define ATTRIBUTE_may_alias
#define ATTRIBUTE_shared static thread_local

#include "kernel.hip"

static void simulator::run_thread() { call(offload::entry); }
