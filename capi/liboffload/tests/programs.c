/* Programs, symbols and launches, with the example's kernel. */
#include "rig.h"

enum { COUNT = 1000 };

static ol_program_handle_t program;
static ol_symbol_handle_t kernel;
static ol_kernel_launch_size_args_t shape = {1, {4, 1, 1}, {0, 1, 1}, 0};
static struct { float *x, *y, a; uint32_t count; } arguments = {.a = 2, .count = COUNT};

static void prepare(void) {
    size_t threads = 0;
    TRY(olCreateProgram(device, image, image_size, &program));
    TRY(olGetSymbol(program, "scale_add", OL_SYMBOL_KIND_KERNEL, &kernel));
    TRY(olCalculateOptimalOccupancy(device, kernel, 0, &threads));
    shape.GroupSize.x = threads;
    arguments.x = allocate(device, OL_ALLOC_TYPE_MANAGED, sizeof(float[COUNT]));
    arguments.y = allocate(device, OL_ALLOC_TYPE_MANAGED, sizeof(float[COUNT]));
    for (int i = 0; i < COUNT; i++) arguments.x[i] = i, arguments.y[i] = 1;
}

static void finish(float slope) {
    for (int i = 0; i < COUNT; i++) CHECK(arguments.y[i] == slope * i + 1);
    TRY(olMemFree(arguments.x));
    TRY(olMemFree(arguments.y));
}

CASE(a_kernel_runs_with_and_without_a_queue) {
    prepare();
    ol_queue_handle_t queue = new_queue(device);
    TRY(olLaunchKernel(NULL, device, kernel, &arguments, sizeof arguments, &shape));
    CHECK(arguments.y[COUNT - 1] == 2 * COUNT - 1);
    TRY(olLaunchKernel(queue, device, kernel, &arguments, sizeof arguments, &shape));
    arguments.a = 100;
    TRY(olSyncQueue(queue));
    finish(4);
    TRY(olDestroyQueue(queue));
    TRY(olDestroyProgram(program));
}

CASE(a_program_can_be_destroyed_under_its_launch) {
    prepare();
    ol_queue_handle_t queue = new_queue(device);
    sem_t *release = hold(queue);
    TRY(olLaunchKernel(queue, device, kernel, &arguments, sizeof arguments, &shape));
    TRY(olDestroyProgram(program));
    sem_post(release);
    TRY(olSyncQueue(queue));
    finish(2);
    REFUSED(INVALID_ARGUMENT, olLaunchKernel(queue, device, kernel, &arguments, sizeof arguments, &shape));
    REFUSED(INVALID_ARGUMENT, olDestroyProgram(program));
}

CASE(symbols_have_kinds) {
    prepare();
    ol_symbol_handle_t global, again;
    ol_symbol_kind_t kind;
    size_t size;
    float *address, in = 1.5, out = 0;
    TRY(olGetSymbol(program, "scale_add", OL_SYMBOL_KIND_KERNEL, &again));
    TRY(olGetSymbolInfo(kernel, OL_SYMBOL_INFO_KIND, sizeof kind, &kind));
    CHECK(again == kernel && kind == OL_SYMBOL_KIND_KERNEL);
    REFUSED(SYMBOL_KIND, olGetSymbolInfo(kernel, OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE, sizeof size, &size));
    REFUSED(NOT_FOUND, olGetSymbol(program, "missing", OL_SYMBOL_KIND_KERNEL, &again));
    REFUSED(NOT_FOUND, olGetSymbol(program, "missing", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &again));
    REFUSED(INVALID_ENUMERATION, olGetSymbol(program, "scale_add", OL_SYMBOL_KIND_LAST, &again));
    if (backend != OL_PLATFORM_BACKEND_UNKNOWN) {
        TRY(olGetSymbol(program, "bias", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &global));
        TRY(olGetSymbolInfo(global, OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE, sizeof size, &size));
        TRY(olGetSymbolInfo(global, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, sizeof address, &address));
        TRY(olMemcpy(NULL, address, device, &in, host, sizeof in));
        TRY(olMemcpy(NULL, &out, host, address, device, sizeof in));
        CHECK(size == sizeof in && out == in);
        REFUSED(SYMBOL_KIND, olLaunchKernel(NULL, device, global, NULL, 0, &shape));
        REFUSED(SYMBOL_KIND, olCalculateOptimalOccupancy(device, global, 0, &size));
    }
    finish(0);
    TRY(olDestroyProgram(program));
}

CASE(a_copy_past_a_global_is_refused) {
    SKIP_IF(backend == OL_PLATFORM_BACKEND_UNKNOWN, "Vulkan has no globals");
    prepare();
    ol_symbol_handle_t global;
    char *address, zeros[4096] = {0};
    TRY(olGetSymbol(program, "bias", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &global));
    TRY(olGetSymbolInfo(global, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, sizeof address, &address));
    REFUSED(INVALID_SIZE, olMemcpy(NULL, address, device, zeros, host, sizeof zeros));
    REFUSED(INVALID_SIZE, olMemcpy(NULL, zeros, host, zeros + 8, host, (size_t)-1));
    REFUSED(INVALID_SIZE, olMemFill(NULL, address, (size_t)-1, zeros, (size_t)-1));
    finish(0);
}

CASE(only_an_image_for_the_device_is_valid) {
    bool valid = false;
    TRY(olIsValidBinary(device, image, image_size, &valid));
    CHECK(valid);
    for (size_t size = 0; size <= 16; size += 16) {
        TRY(olIsValidBinary(device, "this is no image", size, &valid));
        CHECK(!valid);
    }
    TRY(olIsValidBinary(host, image, image_size, &valid));
    CHECK(valid == (device == host));
    REFUSED(INVALID_BINARY, olCreateProgram(device, "this is no image", 16, &program));
}

CASE(an_image_over_2_gib_is_refused_unread) {
    bool valid;
    size_t sizes[] = {((size_t)2 << 30) + 1, (size_t)-1};
    for (int i = 0; i < 2; i++) {
        REFUSED(INVALID_SIZE, olIsValidBinary(device, image, sizes[i], &valid));
        REFUSED(INVALID_SIZE, olCreateProgram(device, image, sizes[i], &program));
    }
}

CASE(a_launch_is_checked_against_the_header) {
    prepare();
    REFUSED(INVALID_ARGUMENT, olLaunchKernel(NULL, device, kernel, NULL, sizeof arguments, &shape));
    REFUSED(INVALID_NULL_POINTER, olLaunchKernel(NULL, device, kernel, &arguments, sizeof arguments, NULL));
    if (second != device) {
        ol_queue_handle_t other = new_queue(second);
        REFUSED(INVALID_DEVICE, olLaunchKernel(other, device, kernel, &arguments, sizeof arguments, &shape));
        TRY(olDestroyQueue(other));
    }
    finish(0);
    TRY(olDestroyProgram(program));
}

CASE(a_launch_is_checked_against_the_kernel) {
    prepare();
    REFUSED(INVALID_ARGUMENT, olLaunchKernel(NULL, device, kernel, &arguments, sizeof arguments - 1, &shape));
    shape.DynSharedMemory = (size_t)1 << 32;
    REFUSED(INVALID_SIZE, olLaunchKernel(NULL, device, kernel, &arguments, sizeof arguments, &shape));
    shape.DynSharedMemory = 0, shape.GroupSize.x = 1 << 20;
    REFUSED(INVALID_SIZE, olLaunchKernel(NULL, device, kernel, &arguments, sizeof arguments, &shape));
    finish(0);
}
