/* Gives diagnostics something to show on the host: a second free and a leak. */
#include <stdbool.h> /* before the next header, which needs it */

#include <offload/OffloadAPI.h>

static ol_device_handle_t device;

static bool take(ol_device_handle_t found, void *unused) {
    (void)unused;
    device = found;
    return true;
}

void *the_allocator(void) {
    void *block = NULL;
    olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 300, &block);
    return block;
}

void the_first_free(void *block) { olMemFree(block); }

int main(void) {
    olInit();
    olIterateDevices(take, NULL);
    void *block = the_allocator();
    the_first_free(block);
    olMemFree(block);
    the_allocator();
    return olShutDown() != OL_SUCCESS;
}
