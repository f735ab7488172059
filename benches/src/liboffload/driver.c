// A CUDA driver with one device that does nothing, so that only a library's own time is measured.
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static _Atomic uint64_t next_address = 1ull << 44, next_handle = 0x1000;
static _Thread_local void *current;

int cuDriverGetVersion(int *version) { return *version = 12090, 0; }
int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGet(int *device, int index) { return *device = index, 0; }
int cuDeviceGetName(char *name, int size, int) { return strncpy(name, "Nothing", size), 0; }
int cuDeviceGetUuid(char *uuid, int) { return memset(uuid, 1, 16), 0; }
int cuDeviceGetUuid_v2(char *uuid, int device) { return cuDeviceGetUuid(uuid, device); }
int cuDeviceTotalMem_v2(size_t *bytes, int) { return *bytes = 80ull << 30, 0; }
int cuMemGetInfo_v2(size_t *available, size_t *total) { return *available = *total = 80ull << 30, 0; }
int cuDevicePrimaryCtxGetState(int, unsigned *flags, int *active) { return *flags = 0, *active = 0, 0; }
int cuDevicePrimaryCtxRetain(void **context, int) { return *context = (void *)1, 0; }
int cuCtxSetCurrent(void *context) { return current = context, 0; }
int cuCtxGetCurrent(void **context) { return *context = current, 0; }
int cuCtxPushCurrent_v2(void *context) { return current = context, 0; }
int cuCtxPopCurrent_v2(void **context) { return *context = current, current = NULL, 0; }
int cuGetErrorString(int, const char **text) { return *text = "no error", 0; }
int cuGetErrorName(int, const char **text) { return *text = "CUDA_SUCCESS", 0; }
int cuStreamCreate(uint64_t *stream, unsigned) { return *stream = next_handle++, 0; }
int cuEventCreate(uint64_t *event, unsigned) { return *event = next_handle++, 0; }
int cuMemGetAllocationGranularity(size_t *unit, void *, int) { return *unit = 2 << 20, 0; }

int cuDeviceGetAttribute(int *value, int attribute, int) {
  enum { WARP_SIZE = 10, MAJOR = 75, MINOR = 76 };
  return *value = attribute == MAJOR ? 9 : attribute == MINOR ? 0 : attribute == WARP_SIZE ? 32 : 1024, 0;
}

int cuMemAlloc_v2(uint64_t *address, size_t size) {
  return *address = atomic_fetch_add(&next_address, (size + 511) / 512 * 512), 0;
}
