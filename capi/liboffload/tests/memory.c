/* Allocating, copying and filling. */
#include "rig.h"

CASE(a_pointer_alone_tells_its_allocation) {
    for (ol_alloc_type_t kind = 0; kind < OL_ALLOC_TYPE_LAST; kind++) {
        char *block = allocate(device, kind, 1000), *base;
        ol_device_handle_t owner;
        ol_alloc_type_t found;
        size_t size;
        TRY(olGetMemInfo(block + 999, OL_MEM_INFO_BASE, sizeof base, &base));
        TRY(olGetMemInfo(block + 500, OL_MEM_INFO_SIZE, sizeof size, &size));
        TRY(olGetMemInfo(block, OL_MEM_INFO_DEVICE, sizeof owner, &owner));
        TRY(olGetMemInfo(block, OL_MEM_INFO_TYPE, sizeof found, &found));
        CHECK(base == block && size == 1000 && owner == device && found == kind);
        if (kind != OL_ALLOC_TYPE_DEVICE) memset(block, 1, 1000);
        REFUSED(NOT_FOUND, olGetMemInfo(block + 1000, OL_MEM_INFO_SIZE, sizeof size, &size));
        TRY(olMemFree(block));
        REFUSED(NOT_FOUND, olGetMemInfo(block, OL_MEM_INFO_SIZE, sizeof size, &size));
    }
}

CASE(bad_frees_change_nothing) {
    char *block = allocate(device, OL_ALLOC_TYPE_DEVICE, 256), foreign;
    REFUSED(INVALID_ARGUMENT, olMemFree(&foreign));
    REFUSED(INVALID_ARGUMENT, olMemFree(block + 8));
    TRY(olMemFree(block));
    REFUSED(INVALID_ARGUMENT, olMemFree(block));
    CHECK(allocate(device, OL_ALLOC_TYPE_DEVICE, 256) != allocate(device, OL_ALLOC_TYPE_DEVICE, 256));
}

CASE(an_impossible_allocation_is_refused) {
    void *block;
    REFUSED(OUT_OF_RESOURCES, olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, (size_t)1 << 60, &block));
    REFUSED(INVALID_ENUMERATION, olMemAlloc(device, OL_ALLOC_TYPE_LAST, 1, &block));
}

CASE(two_devices_never_share_an_address) {
    enum { COUNT = 12 };
    ol_device_handle_t owners[] = {device, second}, found;
    char *blocks[COUNT];
    for (int i = 0; i < COUNT; i++) blocks[i] = allocate(owners[i % 2], OL_ALLOC_TYPE_DEVICE, 100 << (i * 7 % 19));
    for (int i = 0; i < COUNT; i++) TRY(olMemcpy(NULL, blocks[i], owners[i % 2], &i, host, sizeof i));
    for (int i = 0, value; i < COUNT; i++) {
        TRY(olGetMemInfo(blocks[i], OL_MEM_INFO_DEVICE, sizeof found, &found));
        TRY(olMemcpy(NULL, &value, host, blocks[i], found, sizeof value));
        CHECK(found == owners[i % 2] && value == i);
        TRY(olMemFree(blocks[i]));
    }
}

CASE(data_passes_through_every_kind) {
    enum { BYTES = (9 << 20) + 3 };
    char *in = malloc(BYTES), *out = malloc(BYTES), *blocks[3];
    for (int i = 0; i < BYTES; i++) in[i] = i % 251;
    for (int kind = 0; kind < 3; kind++) blocks[kind] = allocate(device, kind, BYTES);
    ol_queue_handle_t queue = new_queue(device), queues[] = {NULL, queue};
    for (int way = 0; way < 2; way++) {
        memset(out, 0, BYTES), in[0] = 100 + way;
        TRY(olMemcpy(queues[way], blocks[OL_ALLOC_TYPE_DEVICE], device, in, host, BYTES));
        TRY(olMemcpy(queues[way], blocks[OL_ALLOC_TYPE_HOST], host, blocks[OL_ALLOC_TYPE_DEVICE], device, BYTES));
        TRY(olMemcpy(queues[way], blocks[OL_ALLOC_TYPE_MANAGED], device, blocks[OL_ALLOC_TYPE_HOST], host, BYTES));
        TRY(olMemcpy(queues[way], out, host, blocks[OL_ALLOC_TYPE_MANAGED], device, BYTES));
        TRY(olSyncQueue(queue));
        CHECK(memcmp(in, out, BYTES) == 0);
    }
    memset(out, 0, BYTES);
    TRY(olMemcpy(NULL, out, host, in, host, BYTES));
    CHECK(memcmp(in, out, BYTES) == 0);
    for (int kind = 0; kind < 3; kind++) TRY(olMemFree(blocks[kind]));
    TRY(olDestroyQueue(queue));
    free(in), free(out);
}

CASE(data_passes_between_devices_on_either_queue) {
    int *near = allocate(device, OL_ALLOC_TYPE_DEVICE, 4), *far = allocate(second, OL_ALLOC_TYPE_DEVICE, 4);
    ol_queue_handle_t queues[] = {NULL, new_queue(device), new_queue(second)};
    for (int way = 0, out = -1; way < 3; way++) {
        TRY(olMemcpy(queues[way], near, device, &way, host, 4));
        TRY(olMemcpy(queues[way], far, second, near, device, 4));
        if (way > 0) TRY(olSyncQueue(queues[way]));
        TRY(olMemcpy(NULL, &out, host, far, second, 4));
        CHECK(out == way);
    }
}

CASE(a_copy_past_the_end_is_refused) {
    char *block = allocate(device, OL_ALLOC_TYPE_DEVICE, 100), bytes[101] = {0};
    REFUSED(INVALID_SIZE, olMemcpy(NULL, block, device, bytes, host, 101));
    REFUSED(INVALID_SIZE, olMemcpy(NULL, bytes, host, block + 1, device, 100));
    REFUSED(INVALID_SIZE, olMemFill(NULL, block, 1, bytes, 101));
    REFUSED(INVALID_SIZE, olMemFill(NULL, block, 0, bytes, 100));
    TRY(olMemcpy(NULL, block, device, bytes, host, 100));
}

static void fill_with_patterns(ol_queue_handle_t queue) {
    char *block = allocate(device, OL_ALLOC_TYPE_DEVICE, 480), out[480];
    const char *pattern = "abcdefghijklmnop";
    REFUSED(INVALID_SIZE, olMemFill(queue, block, 7, pattern, sizeof out));
    for (size_t length = 1; length <= 16; length++) {
        if (sizeof out % length) continue;
        TRY(olMemFill(queue, block, length, pattern, sizeof out));
        if (queue) TRY(olSyncQueue(queue));
        TRY(olMemcpy(NULL, out, host, block, device, sizeof out));
        for (size_t i = 0; i < sizeof out; i++) CHECK(out[i] == pattern[i % length]);
    }
    TRY(olMemFree(block));
}

CASE(fills_repeat_any_pattern) {
    ol_queue_handle_t queue = new_queue(device);
    fill_with_patterns(queue);
    TRY(olDestroyQueue(queue));
}

CASE(a_fill_needs_no_queue) { fill_with_patterns(NULL); }

CASE(registration_counts_its_users) {
    char *own = aligned_alloc(4096, 16384), *pinned, *inner, out = 0;
    if (backend == OL_PLATFORM_BACKEND_UNKNOWN || backend == OL_PLATFORM_BACKEND_LEVEL_ZERO)
        return REFUSED(UNSUPPORTED, olMemRegister(device, own, 8192, 0, (void **)&pinned)), free(own);
    char *block = allocate(device, OL_ALLOC_TYPE_DEVICE, 1);
    TRY(olMemRegister(device, own, 8192, 0, (void **)&pinned));
    TRY(olMemRegister(device, own + 100, 10, 0, (void **)&inner));
    CHECK(inner == pinned + 100);
    REFUSED(INVALID_ARGUMENT, olMemRegister(device, own + 4096, 8192, 0, (void **)&inner));
    TRY(olMemUnregister(device, own + 100));
    own[5] = 42;
    TRY(olMemcpy(NULL, block, device, pinned + 5, host, 1));
    TRY(olMemcpy(NULL, &out, host, block, device, 1));
    CHECK(out == 42);
    TRY(olMemUnregister(device, own));
    REFUSED(INVALID_ARGUMENT, olMemUnregister(device, own));
    TRY(olMemFree(block));
    free(own);
}

CASE(two_devices_share_a_registration) {
    SKIP_IF(second == host || backend == OL_PLATFORM_BACKEND_LEVEL_ZERO, "it needs two devices that register memory");
    char *own = aligned_alloc(4096, 4096), *pinned[2], *block = allocate(second, OL_ALLOC_TYPE_MANAGED, 1);
    TRY(olMemRegister(device, own, 4096, 0, (void **)&pinned[0]));
    TRY(olMemRegister(second, own, 4096, 0, (void **)&pinned[1]));
    TRY(olMemUnregister(device, own));
    *own = 42;
    TRY(olMemcpy(NULL, block, second, pinned[1], host, 1));
    CHECK(*block == 42);
    TRY(olMemUnregister(second, own));
    REFUSED(INVALID_ARGUMENT, olMemUnregister(device, own));
    TRY(olMemFree(block));
    free(own);
}

static void *churn(void *seed) {
    ol_queue_handle_t queue = new_queue(device);
    for (size_t in = (size_t)seed, out, round = 0; round < 300; round++, in++) {
        void *block = allocate(device, OL_ALLOC_TYPE_DEVICE, 8 << round % 14);
        TRY(olMemcpy(queue, block, device, &in, host, sizeof in));
        TRY(olMemcpy(queue, &out, host, block, device, sizeof in));
        TRY(olSyncQueue(queue));
        TRY(olMemFree(block));
        CHECK(out == in);
    }
    return TRY(olDestroyQueue(queue)), NULL;
}

CASE(threads_share_a_device) {
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++) pthread_create(&threads[i], NULL, churn, (void *)(i << 20));
    for (size_t i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}
