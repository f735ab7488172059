/* A hash table of linked lists, whose nodes the kernels allocate and free themselves. */
#include <offload_mailbox.h>

enum { BUCKETS = 64 };
typedef struct { uint64_t next; uint32_t key; } node;

OFFLOAD_KERNEL(insert, (offload_environment, environment), (const OFFLOAD_GLOBAL uint32_t *, keys),
               (OFFLOAD_GLOBAL uint64_t *, heads), (uint64_t, count)) {
    OFFLOAD_FOR_ITEMS(i, count) {
        OFFLOAD_GLOBAL node *new = offload_malloc(environment, sizeof(node));
        if (!new) {
            offload_print(environment, "the heap has no room for key {}\n", keys[i]);
            continue;
        }
        new->key = keys[i];
        new->next = offload_atomic_exchange(&heads[keys[i] % BUCKETS], (uint64_t)new);
    }
}

/* Sums the keys of each bucket, and frees its nodes. */
OFFLOAD_KERNEL(drain, (offload_environment, environment), (OFFLOAD_GLOBAL uint64_t *, heads),
               (OFFLOAD_GLOBAL uint64_t *, sums)) {
    OFFLOAD_FOR_ITEMS(bucket, BUCKETS) {
        while (heads[bucket]) {
            OFFLOAD_GLOBAL node *first = (OFFLOAD_GLOBAL node *)heads[bucket];
            heads[bucket] = first->next;
            sums[bucket] += first->key;
            offload_free(environment, first);
        }
    }
}
