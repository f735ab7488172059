// Prints `KEY NANOSECONDS` for each kind of work, on whichever libLLVMOffload is loaded.
#include <stdbool.h>

#include <offload/OffloadAPI.h>

enum { CROWD = 100000 };

static ol_device_handle_t gpu, host;
static ol_queue_handle_t queue;
static char *blocks[CROWD], source[64];
static uint32_t order[CROWD], turn;

static void try(ol_result_t result) { require(!result, result ? result->Details : ""); }

static bool choose(ol_device_handle_t device, void *) {
  ol_platform_handle_t platform;
  ol_platform_backend_t backend;
  try(olGetDeviceInfo(device, OL_DEVICE_INFO_PLATFORM, sizeof platform, &platform));
  try(olGetPlatformInfo(platform, OL_PLATFORM_INFO_BACKEND, sizeof backend, &backend));
  if (backend == OL_PLATFORM_BACKEND_CUDA) gpu = device;
  if (backend == OL_PLATFORM_BACKEND_HOST) host = device;
  return true;
}

TIMED(allocate_and_free) {
  void *block;
  try(olMemAlloc(gpu, OL_ALLOC_TYPE_DEVICE, 256, &block));
  try(olMemFree(block));
}

TIMED(enqueue_copy) { try(olMemcpy(queue, blocks[0], gpu, source, host, sizeof source)); }

TIMED(event_cycle) {
  ol_event_handle_t event;
  try(olCreateEvent(queue, &event));
  try(olSyncEvent(event));
  try(olDestroyEvent(event));
}

TIMED(copy_and_event_cycle) { enqueue_copy_once(), event_cycle_once(); }

TIMED(look_up) {
  size_t size;
  try(olGetMemInfo(blocks[order[turn++ % CROWD]] + 100, OL_MEM_INFO_SIZE, sizeof size, &size));
}

int main(void) {
  try(olInit());
  try(olIterateDevices(choose, NULL));
  require(gpu && host, "the driver was not loaded");
  report("alloc_256b", allocate_and_free, 1);

  try(olCreateQueue(gpu, &queue));
  try(olMemAlloc(gpu, OL_ALLOC_TYPE_DEVICE, 256, (void **)blocks));
  report("copy_64b", enqueue_copy, 1);
  report("event", event_cycle, 1);
  report("copy_and_event", copy_and_event_cycle, 1);
  try(olSyncQueue(queue));

  for (int i = 1; i < CROWD; i++) try(olMemAlloc(gpu, OL_ALLOC_TYPE_DEVICE, 256, (void **)&blocks[i]));
  for (int i = 0; i < CROWD; i++) order[i] = rand() % CROWD;
  report("info", look_up, 1);
  double start = now();
  for (int i = 0; i < CROWD; i++) try(olMemFree(blocks[i]));
  printf("free_in_order %.1f\n", (now() - start) / CROWD);
}
