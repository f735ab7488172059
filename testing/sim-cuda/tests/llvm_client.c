/* LLVM's liboffload as an independent client of the simulated CUDA driver. Silent on success. */
#include <stdbool.h> /* before the next header, which needs it */

#include <offload/OffloadAPI.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT 100000
#define BYTES (COUNT * sizeof(uint32_t))
#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, "false"))
#define TRY(call) succeed(#call, call)

static void fail(const char *what, const char *why) {
    fprintf(stderr, "%s: %s\n", what, why ? why : "no details");
    exit(1);
}

static void succeed(const char *what, ol_result_t result) {
    if (result != OL_SUCCESS) fail(what, result->Details);
}

static ol_device_handle_t host, gpu;

static bool choose(ol_device_handle_t device, void *unused) {
    ol_platform_handle_t platform;
    ol_platform_backend_t backend;
    (void)unused;
    TRY(olGetDeviceInfo(device, OL_DEVICE_INFO_PLATFORM, sizeof platform, &platform));
    TRY(olGetPlatformInfo(platform, OL_PLATFORM_INFO_BACKEND, sizeof backend, &backend));
    if (backend == OL_PLATFORM_BACKEND_HOST) host = device;
    if (backend == OL_PLATFORM_BACKEND_CUDA && !gpu) gpu = device;
    return true;
}

int main(void) {
    TRY(olInit());
    TRY(olIterateDevices(choose, NULL));
    CHECK(host && gpu);
    char name[256];
    TRY(olGetDeviceInfo(gpu, OL_DEVICE_INFO_NAME, sizeof name, name));
    CHECK(strstr(name, "Simulated"));

    void *first, *second, *pinned;
    TRY(olMemAlloc(gpu, OL_ALLOC_TYPE_DEVICE, BYTES, &first));
    TRY(olMemAlloc(gpu, OL_ALLOC_TYPE_DEVICE, BYTES, &second));
    TRY(olMemAlloc(gpu, OL_ALLOC_TYPE_HOST, BYTES, &pinned));
    static uint32_t source[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) source[i] = i * 7;

    /* One queue writes and the other reads, ordered by nothing but the event. */
    ol_queue_handle_t writer, reader;
    ol_event_handle_t written, read;
    const uint32_t pattern = 0x01020304;
    TRY(olCreateQueue(gpu, &writer));
    TRY(olCreateQueue(gpu, &reader));
    TRY(olMemcpy(writer, first, gpu, source, host, BYTES));
    TRY(olMemcpy(writer, second, gpu, first, gpu, BYTES));
    TRY(olMemFill(writer, second, sizeof pattern, &pattern, 10 * sizeof pattern));
    TRY(olCreateEvent(writer, &written));
    TRY(olWaitEvents(reader, &written, 1));
    TRY(olMemcpy(reader, pinned, host, second, gpu, BYTES));
    TRY(olCreateEvent(reader, &read));
    TRY(olSyncEvent(read));

    bool complete = false;
    TRY(olGetEventInfo(written, OL_EVENT_INFO_IS_COMPLETE, sizeof complete, &complete));
    CHECK(complete);
    for (uint32_t i = 0; i < COUNT; i++)
        CHECK(((uint32_t *)pinned)[i] == (i < 10 ? pattern : i * 7));

    TRY(olDestroyEvent(written));
    TRY(olDestroyEvent(read));
    TRY(olSyncQueue(writer));
    TRY(olSyncQueue(reader));
    TRY(olDestroyQueue(writer));
    TRY(olDestroyQueue(reader));
    TRY(olMemFree(first));
    TRY(olMemFree(second));
    TRY(olMemFree(pinned));
    TRY(olShutDown());
    return 0;
}
