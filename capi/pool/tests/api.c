/* Every function of the C API, mostly on a backing of addresses alone. `c_programs.rs` runs this. */
#undef NDEBUG
#include <assert.h>
#include <offload_pool.h>
#include <stdio.h>
#include <string.h>

#define MIB (UINT64_C(1) << 20)
#define OK(call) assert((call) == OFFLOAD_POOL_OK)
#define FAILS(call, status, text) \
    assert((call) == OFFLOAD_POOL_##status && strstr(offload_pool_last_error(), text))

typedef struct driver {
    uint64_t next, held, calls, counters[2], waits;
    int allocate_code, free_code;
} driver;

static int allocate(void *user, offload_pool_chunk *chunk, uint64_t align) {
    driver *self = (driver *)user;
    (void)align;
    self->calls++;
    if (self->allocate_code) return self->allocate_code;
    chunk->address = ++self->next << 32;
    chunk->handle = self->next;
    self->held += chunk->size;
    return 0;
}

static int give_back(void *user, const offload_pool_chunk *chunk) {
    driver *self = (driver *)user;
    assert(chunk->handle << 32 == chunk->address);
    self->held -= chunk->size;
    return self->free_code;
}

static int completed(void *user, uint64_t counter, uint64_t *value) {
    *value = ((driver *)user)->counters[counter];
    return 0;
}

static int wait_for(void *user, uint64_t counter, uint64_t value) {
    driver *self = (driver *)user;
    self->waits++;
    self->counters[counter] = value;
    return 0;
}

static offload_pool_backing table(driver *self) {
    offload_pool_backing backing;
    memset(&backing, 0, sizeof backing);
    memset(self, 0, sizeof *self);
    backing.user = self, backing.allocate = allocate, backing.free = give_back;
    return backing;
}

static offload_pool_options defaults(void) {
    offload_pool_options options;
    memset(&options, 0, sizeof options);
    return options;
}

static offload_pool_stats stats_of(offload_pool *pool) {
    offload_pool_stats stats;
    OK(offload_pool_get_stats(pool, &stats));
    return stats;
}

static void bad_arguments_are_errors(void) {
    driver self;
    offload_pool *pool;
    uint64_t address;
    offload_pool_backing backing = table(&self), incomplete = backing, newer = backing;
    offload_pool_options options = defaults();
    incomplete.free = NULL, newer.reserved[4] = 1, options.kind = 3;
    FAILS(offload_pool_create(NULL, NULL, &pool), INVALID_ARGUMENT, "`backing` is null");
    FAILS(offload_pool_create(&backing, NULL, NULL), INVALID_ARGUMENT, "`pool` is null");
    FAILS(offload_pool_create(&incomplete, NULL, &pool), INVALID_ARGUMENT, "`free`");
    FAILS(offload_pool_create(&newer, NULL, &pool), INVALID_ARGUMENT, "reserved");
    FAILS(offload_pool_create(&backing, &options, &pool), INVALID_ARGUMENT, "not a kind");
    FAILS(offload_pool_free(NULL, 1), INVALID_ARGUMENT, "`pool` is null");
    OK(offload_pool_destroy(NULL));

    OK(offload_pool_create(&backing, NULL, &pool));
    FAILS(offload_pool_allocate(pool, 1, 1, NULL), INVALID_ARGUMENT, "`address` is null");
    FAILS(offload_pool_allocate(pool, 1, 3, &address), INVALID_ARGUMENT, "power of two");
    FAILS(offload_pool_allocate(pool, UINT64_MAX, 1, &address), OUT_OF_MEMORY, "limit");
    FAILS(offload_pool_snapshot(pool, NULL, NULL), INVALID_ARGUMENT, "`visit` is null");
    FAILS(offload_pool_set_label(pool, 1, NULL), INVALID_ARGUMENT, "`label` is null");
    assert(self.calls == 0);
    OK(offload_pool_destroy(pool));
}

static void frees_are_checked_and_lookups_are_exact(void) {
    driver self;
    offload_pool *pool;
    offload_pool_block block;
    uint64_t address, released;
    offload_pool_backing backing = table(&self);
    offload_pool_options options = defaults();
    options.kind = OFFLOAD_POOL_SHARED, options.owner = 9;
    OK(offload_pool_create(&backing, &options, &pool));
    OK(offload_pool_allocate(pool, 1000, 64, &address));

    OK(offload_pool_lookup(pool, address + 999, &block));
    assert(block.base == address && block.size == 1000 && block.chunk.handle == 1);
    assert(block.kind == OFFLOAD_POOL_SHARED && block.owner == 9);
    FAILS(offload_pool_lookup(pool, address + 1000, &block), NOT_ALLOCATED, "not allocated");
    FAILS(offload_pool_free(pool, address + 1), INTERIOR_ADDRESS, "inside the block");
    OK(offload_pool_free(pool, address));
    FAILS(offload_pool_free(pool, address), NOT_ALLOCATED, "freed already");
    OK(offload_pool_trim(pool, &released));
    assert(released == 2 * MIB && self.held == 0);
    OK(offload_pool_destroy(pool));
}

static void deferred_frees_follow_their_own_counter(void) {
    driver self;
    offload_pool *pool;
    uint64_t first, second, third;
    offload_pool_backing backing = table(&self);
    OK(offload_pool_create(&backing, NULL, &pool));
    OK(offload_pool_allocate(pool, 100, 1, &first));
    OK(offload_pool_allocate(pool, 20, 1, &second));
    OK(offload_pool_free_after(pool, first, 0, 5));
    OK(offload_pool_free_after(pool, second, UINT64_MAX, 5));
    FAILS(offload_pool_free_after(pool, first, 0, 6), NOT_ALLOCATED, "freed already");
    OK(offload_pool_reclaim(pool, 0, 4));
    OK(offload_pool_allocate(pool, 100, 1, &third));
    assert(third != first && stats_of(pool).pending_bytes == 120);
    OK(offload_pool_reclaim(pool, 0, 5));
    assert(stats_of(pool).pending_bytes == 20);
    OK(offload_pool_destroy(pool));
    assert(self.held == 0);
}

static void allocation_polls_before_it_grows_and_waits_before_it_fails(void) {
    driver self;
    offload_pool *pool;
    uint64_t first, second;
    offload_pool_backing backing = table(&self);
    offload_pool_options options = defaults();
    backing.completed = completed, backing.wait = wait_for, options.budget = 8 * MIB;
    OK(offload_pool_create(&backing, &options, &pool));
    OK(offload_pool_allocate(pool, 4 * MIB, 1, &first));
    OK(offload_pool_free_after(pool, first, 1, 1));
    self.counters[1] = 1;
    OK(offload_pool_allocate(pool, 4 * MIB, 1, &second));
    assert(second == first && self.waits == 0);

    OK(offload_pool_free_after(pool, second, 1, 2));
    OK(offload_pool_allocate(pool, 6 * MIB, 1, &first));
    assert(self.waits == 1);
    FAILS(offload_pool_allocate(pool, 6 * MIB, 1, &second), OUT_OF_MEMORY, "6291456 live");
    OK(offload_pool_destroy(pool));
}

static void pending_memory_goes_to_a_stream_once_the_others_have_passed(void) {
    driver self;
    offload_pool *pool;
    uint64_t whole, part;
    offload_pool_sync_point points[2] = {{0, 5}, {1, 7}};
    offload_pool_backing backing = table(&self);
    offload_pool_options options = defaults();
    options.budget = 8 * MIB;
    OK(offload_pool_create(&backing, &options, &pool));
    OK(offload_pool_allocate_on(pool, 8 * MIB, 1, 0, &whole));
    FAILS(offload_pool_free_after_all(pool, whole, NULL, 2), INVALID_ARGUMENT, "`points` is null");
    OK(offload_pool_free_after_all(pool, whole, points, 2));
    FAILS(offload_pool_allocate_on(pool, MIB, 1, 0, &part), OUT_OF_MEMORY, "8388608 pending");

    OK(offload_pool_reclaim(pool, 1, 7));
    FAILS(offload_pool_allocate_on(pool, MIB, 1, 1, &part), OUT_OF_MEMORY, "8388608 pending");
    OK(offload_pool_allocate_on(pool, 3 * MIB, 1, 0, &part));
    assert(part == whole && stats_of(pool).pending_bytes == 5 * MIB);
    FAILS(offload_pool_sleep(pool, OFFLOAD_POOL_DISCARD), UNAVAILABLE, "virtual memory");
    OK(offload_pool_destroy(pool));
}

static void a_host_pool_sleeps_and_wakes_with_its_contents(void) {
    offload_pool *pool;
    uint64_t text, other;
    OK(offload_pool_create_host(NULL, &pool));
    OK(offload_pool_allocate(pool, 5 * MIB, 1, &text));
    strcpy((char *)(uintptr_t)text + 4 * MIB, "weights");
    OK(offload_pool_allocate(pool, 1, 1, &other));
    OK(offload_pool_free_after(pool, other, 0, 1));
    FAILS(offload_pool_sleep(pool, OFFLOAD_POOL_SAVE), PENDING_FREES, "reclaim");
    FAILS(offload_pool_sleep(pool, 2), INVALID_ARGUMENT, "offload_pool_contents");
    OK(offload_pool_reclaim(pool, 0, 1));

    OK(offload_pool_sleep(pool, OFFLOAD_POOL_SAVE));
    assert(stats_of(pool).reserved_bytes == 0);
    FAILS(offload_pool_allocate(pool, 1, 1, &other), ASLEEP, "wake");
    OK(offload_pool_wake(pool));
    assert(strcmp((char *)(uintptr_t)text + 4 * MIB, "weights") == 0);
    OK(offload_pool_destroy(pool));
}

static void the_reserve_needs_no_callback_and_failures_keep_their_code(void) {
    driver self;
    offload_pool *pool;
    uint64_t address;
    offload_pool_backing backing = table(&self);
    OK(offload_pool_create(&backing, NULL, &pool));
    OK(offload_pool_set_reserve(pool, 2 * MIB));
    self.allocate_code = 77, self.free_code = 78;
    OK(offload_pool_allocate_reserved(pool, 2 * MIB, 1, &address));
    FAILS(offload_pool_allocate_reserved(pool, 1, 1, &address), OUT_OF_MEMORY, "out of memory");
    assert(self.calls == 1);
    FAILS(offload_pool_allocate(pool, 1, 1, &address), CALLBACK_FAILED, "`allocate` callback returned 77");
    FAILS(offload_pool_destroy(pool), CALLBACK_FAILED, "`free` callback returned 78");
}

static void describe(void *text, const offload_pool_block *block, const char *label) {
    char *end = (char *)text + strlen((char *)text);
    sprintf(end, "%d %s %d;", (int)block->size, label ? label : "-", (int)block->pending);
}

static void keep(void *text, const char *report) { strcpy((char *)text, report); }

static void snapshots_and_leak_reports_carry_labels(void) {
    driver self;
    offload_pool *pool;
    uint64_t first, second;
    char text[200] = "";
    offload_pool_backing backing = table(&self);
    OK(offload_pool_create(&backing, NULL, &pool));
    OK(offload_pool_report_leaks(pool, keep, text));
    OK(offload_pool_allocate(pool, 50000, 1, &first));
    OK(offload_pool_allocate(pool, 60000, 1, &second));
    OK(offload_pool_set_label(pool, first, "weights"));
    OK(offload_pool_free_after(pool, second, 0, 1));
    OK(offload_pool_snapshot(pool, describe, text));
    assert(strcmp(text, "50000 weights 0;60000 - 1;") == 0);
    OK(offload_pool_report_leaks(pool, keep, text));
    assert(strstr(text, "50000 bytes in 1 block(s)") && strstr(text, "\"weights\""));
    OK(offload_pool_destroy(pool));
}

#define RUN(test) (test(), puts("test " #test " ... ok"))

int main(void) {
    RUN(bad_arguments_are_errors);
    RUN(frees_are_checked_and_lookups_are_exact);
    RUN(deferred_frees_follow_their_own_counter);
    RUN(allocation_polls_before_it_grows_and_waits_before_it_fails);
    RUN(pending_memory_goes_to_a_stream_once_the_others_have_passed);
    RUN(a_host_pool_sleeps_and_wakes_with_its_contents);
    RUN(the_reserve_needs_no_callback_and_failures_keep_their_code);
    RUN(snapshots_and_leak_reports_carry_labels);
    return 0;
}
