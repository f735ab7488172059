/* A CUDA or HIP pool beside the caller's own streams. It loads the driver itself, and so needs no SDK. */
#undef NDEBUG
#include <assert.h>
#include <dlfcn.h>
#include <offload_pool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define MIB (UINT64_C(1) << 20)
#define OK(call) assert((call) == OFFLOAD_POOL_OK || !puts(offload_pool_last_error()))

static void *driver;
static int is_cuda;

/* Points `function` at the driver's function of either name. */
#define LOAD(function, cuda, hip) assert((*(void **)&function = dlsym(driver, is_cuda ? cuda : hip)))

static void make_current(void) {
    int (*retain)(void **, int), (*set_context)(void *);
    void *context;
    if (!is_cuda) return;
    LOAD(retain, "cuDevicePrimaryCtxRetain", "");
    LOAD(set_context, "cuCtxSetCurrent", "");
    assert(!retain(&context, 0) && !set_context(context));
}

int main(int count, char **arguments) {
    int (*create)(void **, unsigned), (*wait_for)(void *), (*fill)(uint64_t, uint8_t, size_t, void *);
    int (*download)(void *, uint64_t, size_t, void *);
    offload_pool_options options = {.budget = 16 * MIB, .gpu_memory = OFFLOAD_POOL_GPU_VIRTUAL};
    offload_pool *pool;
    void *streams[2];
    uint64_t block;
    uint8_t last = 0;

    assert(count == 2);
    is_cuda = strcmp(arguments[1], "cuda") == 0;
    assert((is_cuda ? offload_pool_create_cuda : offload_pool_create_hip)(99, NULL, &pool) == OFFLOAD_POOL_UNAVAILABLE);
    OK((is_cuda ? offload_pool_create_cuda : offload_pool_create_hip)(0, &options, &pool));
    assert((driver = dlopen(is_cuda ? "libcuda.so.1" : "libamdhip64.so.7", RTLD_NOW)));
    make_current();
    LOAD(create, "cuStreamCreate", "hipStreamCreateWithFlags");
    LOAD(wait_for, "cuStreamSynchronize", "hipStreamSynchronize");
    LOAD(fill, "cuMemsetD8Async", "hipMemsetD8Async");
    LOAD(download, "cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync");
    assert(!create(&streams[0], 1) && !create(&streams[1], 1));

    /* No two of these blocks fit the budget, so each is reused in order or after a wait. */
    for (uint8_t step = 1; step <= 30; step++) {
        void *stream = streams[step / 4 % 2];
        uint64_t size = (9 + step % 5) * MIB;
        OK(offload_pool_allocate_on(pool, size, 256, (uintptr_t)stream, &block));
        assert(!fill(block, step, size, stream));
        if (step < 30) OK(offload_pool_free_after(pool, block, (uintptr_t)stream, 0));
    }
    assert(!wait_for(streams[0]) && !wait_for(streams[1]));

    OK(offload_pool_sleep(pool, OFFLOAD_POOL_SAVE));
    OK(offload_pool_wake(pool));
    assert(!download(&last, block + 9 * MIB - 1, 1, streams[0]) && !wait_for(streams[0]));
    assert(last == 30);
    OK(offload_pool_destroy(pool));
    printf("test a %s pool follows its streams ... ok\n", arguments[1]);
    return 0;
}
