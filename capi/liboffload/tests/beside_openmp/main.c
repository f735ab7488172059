/* Both libraries in one process are separate runtimes. */
#include <stdbool.h> /* before the next header, which needs it */

#include <assert.h>
#include <offload/OffloadAPI.h>
#include <omp.h>

static bool take_last(ol_device_handle_t found, void *last) { return *(ol_device_handle_t *)last = found, true; }

int main(void) {
    ol_device_handle_t host;
    int *ours, *theirs = omp_target_alloc(4, 0), value = 41;
    size_t size;
    assert(!olInit() && !olIterateDevices(take_last, &host));
    assert(!olMemAlloc(host, OL_ALLOC_TYPE_DEVICE, 4, (void **)&ours));
    assert(olMemFree(theirs)->Code == OL_ERRC_INVALID_ARGUMENT);
    omp_target_free(ours, 0);
    assert(!olGetMemInfo(ours, OL_MEM_INFO_SIZE, sizeof size, &size) && size == 4);
    assert(!olShutDown());
#pragma omp target is_device_ptr(theirs) map(value)
    *theirs = 1, value += *theirs;
    assert(value == 42);
    omp_target_free(theirs, 0);
}
