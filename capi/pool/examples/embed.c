/* Embeds the pool in a toy runtime whose "device" is mmap and whose work finishes two steps late.
 *
 *   cc embed.c $(pkg-config --cflags --libs offload_pool) -o embed
 */
#define _DEFAULT_SOURCE
#include <inttypes.h>
#include <offload_pool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SLAB (UINT64_C(2) << 20)
#define UNBACKED (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static uint64_t steps_finished;

static int reserve(void *user, offload_pool_chunk *range) {
    (void)user;
    void *start = mmap(NULL, range->size + SLAB, PROT_NONE, UNBACKED, -1, 0);
    if (start == MAP_FAILED) return OFFLOAD_POOL_OUT_OF_MEMORY;
    range->handle = (uintptr_t)start;
    range->address = (range->handle + SLAB - 1) & ~(SLAB - 1);
    return 0;
}

static int map(void *user, offload_pool_chunk *extent) {
    (void)user;
    int failed = mprotect((void *)(uintptr_t)extent->address, extent->size, PROT_READ | PROT_WRITE);
    return failed ? OFFLOAD_POOL_OUT_OF_MEMORY : 0;
}

static int unmap(void *user, const offload_pool_chunk *extent) {
    (void)user;
    void *start = (void *)(uintptr_t)extent->address;
    return mmap(start, extent->size, PROT_NONE, UNBACKED | MAP_FIXED, -1, 0) == start ? 0 : -1;
}

static int release(void *user, const offload_pool_chunk *range) {
    (void)user;
    return munmap((void *)(uintptr_t)range->handle, range->size + SLAB);
}

static int completed(void *user, uint64_t counter, uint64_t *value) {
    (void)user, (void)counter;
    *value = steps_finished;
    return 0;
}

static void check(offload_pool_status status) {
    if (status == OFFLOAD_POOL_OK) return;
    fprintf(stderr, "embed: %s\n", offload_pool_last_error());
    exit(1);
}

int main(void) {
    offload_pool_backing backing = {
        .reserve = reserve, .map = map, .unmap = unmap, .release = release, .completed = completed};
    offload_pool_options options = {.budget = 64 << 20};
    offload_pool *pool;
    check(offload_pool_create(&backing, &options, &pool));

    uint64_t temporaries[3] = {0};
    for (uint64_t step = 1; step <= 1000; step++) {
        uint64_t size = 1000 + step * 7919 % 3000000, *address = &temporaries[step % 3];
        check(offload_pool_allocate(pool, size, 256, address));
        memset((void *)(uintptr_t)*address, (int)step, 1000);

        /* Freed at once, and not reused until this step has finished. */
        check(offload_pool_free_after(pool, *address, 0, step));
        if (step > 2) {
            const uint8_t *input = (void *)(uintptr_t)temporaries[(step - 2) % 3];
            if (input[999] != (uint8_t)(step - 2)) return 1;
            steps_finished = step - 2;
        }
    }

    offload_pool_stats stats;
    check(offload_pool_get_stats(pool, &stats));
    printf("1000 steps in %" PRIu64 " MiB, with %" PRIu64 " driver calls\n",
           stats.peak_reserved_bytes >> 20, stats.backing_calls);
    check(offload_pool_destroy(pool));
    return 0;
}
