/* Kernels for the tests. Each takes an environment, a number, 256 words to write, and a count. */
#include <offload_mailbox.h>

#define CHECK(name) \
    OFFLOAD_KERNEL(name, (offload_environment, environment), (uint64_t, number), \
                   (OFFLOAD_GLOBAL uint64_t *, out), (uint64_t, count))
#define ONLY_ONCE if (offload_block() != 0 || offload_thread() != 0) return

typedef struct { uint64_t sum, most; } summary;
#define MERGE(a, b) ((summary){a.sum + b.sum, a.most > b.most ? a.most : b.most})
OFFLOAD_REDUCTION(merge_all, summary, (summary){}, MERGE)

CHECK(summarize) {
    summary own = {};
    OFFLOAD_FOR_ITEMS(i, count) own = (summary){own.sum + i + number, i};
    merge_all(environment, own, (OFFLOAD_GLOBAL summary *)out);
}

/* Says how much block memory there is, and counts the blocks that find theirs as they left it. */
CHECK(use_block_memory) {
    OFFLOAD_ANY uint32_t *words = offload_block_memory(environment);
    uint32_t length = environment.block_memory_bytes / 4, intact = 1;
    OFFLOAD_FOR_IN_BLOCK(i, length) words[i] = offload_block() + i;
    offload_barrier();
    if (offload_thread() != 0) return;
    for (uint32_t i = 0; i < length; i++) intact &= words[i] == offload_block() + i;
    offload_atomic_add(&out[1], (uint64_t)intact);
    offload_atomic_max(&out[0], (uint64_t)environment.block_memory_bytes);
    offload_atomic_max(&out[2], (uint64_t)offload_blocks());
}

/* Allocates blocks of `number` bytes until there is none, and frees them. It says how many, twice over. */
CHECK(exhaust) {
    ONLY_ONCE;
    for (int round = 0; round < 2; round++) {
        uint64_t taken = 0;
        while (taken < 200 && (out[2 + taken] = (uint64_t)offload_malloc(environment, number))) taken++;
        out[round] = taken;
        while (taken > 0) offload_free(environment, (OFFLOAD_GLOBAL void *)out[2 + --taken]);
    }
}

CHECK(call_for_each) {
    OFFLOAD_FOR_ITEMS(i, count) offload_atomic_add(out, offload_call(environment, (uint32_t)number, i, 1, 2, 3));
}

CHECK(free_number) {
    ONLY_ONCE;
    offload_free(environment, (OFFLOAD_GLOBAL void *)number);
}

CHECK(speak) {
    ONLY_ONCE;
    offload_print(environment, "plain\n");
    offload_print(environment, "{} {} {} {} {}\n", -1, number, 0.1f, count ? 0.25f : 0.5f);
}
