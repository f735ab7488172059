/* Initialising, devices, and errors in general. */
#include "rig.h"

static bool count_one(ol_device_handle_t found, void *count) { return (void)found, ++*(int *)count, false; }

CASE(initialising_counts) {
    int count = 0;
    TRY(olInit());
    TRY(olShutDown());
    TRY(olIterateDevices(count_one, &count));
    CHECK(count == 1);
    TRY(olShutDown());
    REFUSED(UNINITIALIZED, olIterateDevices(count_one, &count));
    REFUSED(UNINITIALIZED, olShutDown());
    TRY(olInit());
}

CASE(initialising_again_works) {
    for (int round = 0; round < 3; round++) {
        TRY(olShutDown());
        TRY(olInit());
        find_devices();
        int in = round, out = -1, *block = allocate(device, OL_ALLOC_TYPE_DEVICE, sizeof in);
        TRY(olMemcpy(NULL, block, device, &in, host, sizeof in));
        TRY(olMemcpy(NULL, &out, host, block, device, sizeof in));
        CHECK(out == round);
        TRY(olMemFree(block));
    }
}

CASE(shutting_down_releases_what_is_left) {
    ol_device_handle_t old_device = device;
    ol_queue_handle_t queue = new_queue(device);
    ol_event_handle_t event;
    ol_program_handle_t program;
    char *block = allocate(device, OL_ALLOC_TYPE_DEVICE, 1 << 20);
    TRY(olCreateProgram(device, image, image_size, &program));
    TRY(olMemFill(queue, block, 1, "x", 1 << 20));
    TRY(olCreateEvent(queue, &event));
    TRY(olShutDown());
    TRY(olInit());
    find_devices();
    REFUSED(INVALID_QUEUE, olSyncQueue(queue));
    REFUSED(INVALID_EVENT, olSyncEvent(event));
    REFUSED(INVALID_DEVICE, olCreateQueue(old_device, &queue));
    REFUSED(INVALID_ARGUMENT, olMemFree(block));
}

CASE(every_property_has_a_size_and_a_value) {
    char value[512];
    size_t size;
    for (int name = 0; name < OL_DEVICE_INFO_LAST; name++) {
        TRY(olGetDeviceInfoSize(device, name, &size));
        memset(value, '?', sizeof value);
        REFUSED(INVALID_SIZE, olGetDeviceInfo(device, name, size - 1, value));
        CHECK(value[0] == '?');
        TRY(olGetDeviceInfo(device, name, size, value));
        CHECK(value[size] == '?' && value[size - 1] != '?');
        if (name >= OL_DEVICE_INFO_NAME && name <= OL_DEVICE_INFO_DRIVER_VERSION) CHECK(strlen(value) == size - 1);
    }
    ol_platform_handle_t platform;
    TRY(olGetDeviceInfo(device, OL_DEVICE_INFO_PLATFORM, sizeof platform, &platform));
    for (int name = 0; name < OL_PLATFORM_INFO_LAST; name++) {
        TRY(olGetPlatformInfoSize(platform, name, &size));
        TRY(olGetPlatformInfo(platform, name, size, value));
        CHECK(name == OL_PLATFORM_INFO_BACKEND || (size > 1 && strlen(value) == size - 1));
    }
    REFUSED(INVALID_ENUMERATION, olGetPlatformInfoSize(platform, OL_PLATFORM_INFO_LAST, &size));
    REFUSED(INVALID_ENUMERATION, olGetDeviceInfoSize(device, OL_DEVICE_INFO_LAST, &size));
}

CASE(null_arguments_are_refused) {
    ol_queue_handle_t queue = new_queue(device);
    ol_program_handle_t program;
    ol_event_handle_t none = NULL;
    ol_symbol_handle_t symbol;
    ol_kernel_launch_size_args_t shape = {1, {1, 1, 1}, {1, 1, 1}, 0};
    void *out;
    size_t size;
    bool valid;
    REFUSED(INVALID_NULL_HANDLE, olGetDeviceInfo(NULL, OL_DEVICE_INFO_TYPE, 8, &out));
    REFUSED(INVALID_NULL_HANDLE, olGetPlatformInfo(NULL, OL_PLATFORM_INFO_BACKEND, 8, &out));
    REFUSED(INVALID_NULL_HANDLE, olGetQueueInfoSize(NULL, OL_QUEUE_INFO_DEVICE, &size));
    REFUSED(INVALID_NULL_HANDLE, olGetEventInfoSize(NULL, OL_EVENT_INFO_QUEUE, &size));
    REFUSED(INVALID_NULL_HANDLE, olGetSymbolInfoSize(NULL, OL_SYMBOL_INFO_KIND, &size));
    REFUSED(INVALID_NULL_HANDLE, olMemAlloc(NULL, OL_ALLOC_TYPE_DEVICE, 1, &out));
    REFUSED(INVALID_NULL_HANDLE, olMemcpy(NULL, &out, NULL, &size, host, 1));
    REFUSED(INVALID_NULL_HANDLE, olMemRegister(NULL, &size, 1, 0, &out));
    REFUSED(INVALID_NULL_HANDLE, olMemUnregister(NULL, &size));
    REFUSED(INVALID_NULL_HANDLE, olCreateQueue(NULL, &queue));
    REFUSED(INVALID_NULL_HANDLE, olSyncQueue(NULL));
    REFUSED(INVALID_NULL_HANDLE, olDestroyQueue(NULL));
    REFUSED(INVALID_NULL_HANDLE, olCreateEvent(NULL, &none));
    REFUSED(INVALID_NULL_HANDLE, olSyncEvent(NULL));
    REFUSED(INVALID_NULL_HANDLE, olDestroyEvent(NULL));
    REFUSED(INVALID_NULL_HANDLE, olWaitEvents(queue, &none, 1));
    REFUSED(INVALID_NULL_HANDLE, olCreateProgram(NULL, image, image_size, &program));
    REFUSED(INVALID_NULL_HANDLE, olDestroyProgram(NULL));
    REFUSED(INVALID_NULL_HANDLE, olGetSymbol(NULL, "name", OL_SYMBOL_KIND_KERNEL, &symbol));
    REFUSED(INVALID_NULL_HANDLE, olCalculateOptimalOccupancy(device, NULL, 0, &size));
    REFUSED(INVALID_NULL_HANDLE, olLaunchKernel(queue, device, NULL, NULL, 0, &shape));
    REFUSED(INVALID_NULL_POINTER, olIterateDevices(NULL, NULL));
    REFUSED(INVALID_NULL_POINTER, olGetDeviceInfo(device, OL_DEVICE_INFO_TYPE, 8, NULL));
    REFUSED(INVALID_NULL_POINTER, olGetDeviceInfoSize(device, OL_DEVICE_INFO_TYPE, NULL));
    REFUSED(INVALID_NULL_POINTER, olGetMemInfo(NULL, OL_MEM_INFO_SIZE, 8, &size));
    REFUSED(INVALID_NULL_POINTER, olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 1, NULL));
    REFUSED(INVALID_NULL_POINTER, olMemFree(NULL));
    REFUSED(INVALID_NULL_POINTER, olMemcpy(NULL, NULL, device, &size, host, 1));
    REFUSED(INVALID_NULL_POINTER, olMemFill(queue, NULL, 1, "x", 1));
    REFUSED(INVALID_NULL_POINTER, olMemRegister(device, &size, 1, 0, NULL));
    REFUSED(INVALID_NULL_POINTER, olCreateQueue(device, NULL));
    REFUSED(INVALID_NULL_POINTER, olCreateEvent(queue, NULL));
    REFUSED(INVALID_NULL_POINTER, olWaitEvents(queue, NULL, 1));
    REFUSED(INVALID_NULL_POINTER, olLaunchHostFunction(queue, NULL, NULL));
    REFUSED(INVALID_NULL_POINTER, olCreateProgram(device, NULL, 1, &program));
    REFUSED(INVALID_NULL_POINTER, olIsValidBinary(device, NULL, 1, &valid));
    REFUSED(INVALID_SIZE, olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 0, &out));
    REFUSED(INVALID_SIZE, olMemRegister(device, &size, 0, 0, &out));
    TRY(olDestroyQueue(queue));
}

CASE(destroyed_and_foreign_handles_are_refused) {
    ol_queue_handle_t gone = new_queue(device), queue;
    ol_event_handle_t event;
    TRY(olCreateEvent(gone, &event));
    TRY(olDestroyEvent(event));
    TRY(olDestroyQueue(gone));
    queue = new_queue(device);
    REFUSED(INVALID_QUEUE, olDestroyQueue(gone));
    REFUSED(INVALID_EVENT, olDestroyEvent(event));
    REFUSED(INVALID_QUEUE, olSyncQueue((ol_queue_handle_t)device));
    REFUSED(INVALID_DEVICE, olCreateQueue((ol_device_handle_t)&event, &gone));
    TRY(olDestroyQueue(queue));
}

CASE(twins_take_a_location) {
    ol_code_location_t place = {"caller", "file.c", 12, 3};
    void *block;
    TRY(olMemAllocWithCodeLoc(device, OL_ALLOC_TYPE_DEVICE, 8, &block, &place));
    TRY(olMemFreeWithCodeLoc(block, NULL));
    REFUSED(INVALID_NULL_POINTER, olMemFreeWithCodeLoc(NULL, &place));
}

CASE(a_result_stays_readable_after_many_more) {
    size_t size;
    ol_result_t first = olMemFree(NULL), other = olGetMemInfoSize(&size, OL_MEM_INFO_SIZE, &size);
    for (char *at = (char *)1; at < (char *)2000; at++) REFUSED(NOT_FOUND, olGetMemInfoSize(at, OL_MEM_INFO_SIZE, &size));
    REFUSED(INVALID_NULL_POINTER, first);
    REFUSED(NOT_FOUND, other);
}
