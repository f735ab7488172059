/* A Vulkan loader in front of the real one, which ends the process at what is known to crash real
 * drivers or layers, though the specification allows it. It also states a small maxBufferSize, and
 * holds the application to it. LOADER names the real loader. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAINTENANCE_4_PROPERTIES = 1000413001, LARGEST_BUFFER = 96 << 20, MOST_POOLS = 64 };

/* Every handle and pointer is one word, so one type serves for the functions that are wrapped. */
typedef int32_t function(void *, void *, void *, void *);
typedef struct chained { int32_t type; struct chained *next; uint64_t first_field; } chained;
typedef struct { int32_t type; void *next; uint32_t flags; uint64_t size; } buffer_description;
typedef struct { int32_t type; void *next, *pool; } allocation_description;
typedef struct {
    int32_t type; void *next;
    uint32_t wait_count; void *waits, *stages;
    uint32_t buffer_count; void **buffers;
} submit_description;

static function *(*find)(void *instance, const char *name);
static void *instance;
static atomic_int inside, first_process;
/* Each live command pool and its one buffer. A free entry has no pool. */
static struct { void *pool, *buffer; int is_in_newest_submit; } pools[MOST_POOLS];
static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;

static void refuse(const char *what) {
    fprintf(stderr, "strict Vulkan: %s\n", what);
    _exit(3);
}

static int32_t alone(function *call, void *a, void *b, void *c, void *d) {
    if (atomic_fetch_add(&inside, 1) != 0) refuse("two threads make or destroy an instance or a device");
    /* It gives another thread the time to arrive. */
    usleep(20000);
    int32_t result = call(a, b, c, d);
    atomic_fetch_sub(&inside, 1);
    return result;
}

static int32_t create_instance(void *description, void *allocator, void **made) {
    if (instance) refuse("a second instance");
    int32_t result = alone(find(NULL, "vkCreateInstance"), description, allocator, made, NULL);
    instance = *made;
    first_process = getpid();
    return result;
}

static void destroy_instance(void) { refuse("the instance is destroyed, which unloads the driver"); }

static int32_t list_devices(void *a, void *b, void *c) {
    if (getpid() != first_process) refuse("a forked child uses a driver whose threads are gone");
    return find(instance, "vkEnumeratePhysicalDevices")(a, b, c, NULL);
}

static int32_t create_device(void *a, void *b, void *c, void *d) {
    return alone(find(instance, "vkCreateDevice"), a, b, c, d);
}

static void destroy_device(void *a, void *b) { alone(find(instance, "vkDestroyDevice"), a, b, NULL, NULL); }

static void get_properties(void *device, chained *properties) {
    find(instance, "vkGetPhysicalDeviceProperties2")(device, properties, NULL, NULL);
    for (; properties; properties = properties->next)
        if (properties->type == MAINTENANCE_4_PROPERTIES) properties->first_field = LARGEST_BUFFER;
}

static int32_t create_buffer(void *device, buffer_description *description, void *c, void *d) {
    if (description->size > LARGEST_BUFFER) refuse("a buffer is larger than maxBufferSize");
    return find(instance, "vkCreateBuffer")(device, description, c, d);
}

/* The caller holds pools_lock. */
static int index_of(void *pool) {
    int at = 0;
    while (pools[at].pool != pool)
        if (++at == MOST_POOLS) refuse("too many command pools, or an unknown one");
    return at;
}

static int32_t allocate_command_buffer(void *device, allocation_description *description, void **made) {
    int32_t result = find(instance, "vkAllocateCommandBuffers")(device, description, made, NULL);
    pthread_mutex_lock(&pools_lock);
    int at = index_of(NULL);
    pools[at].pool = description->pool;
    pools[at].buffer = *made;
    pthread_mutex_unlock(&pools_lock);
    return result;
}

static void set_newest_submit(void **buffers, uint32_t count) {
    pthread_mutex_lock(&pools_lock);
    for (int at = 0; at < MOST_POOLS; at++) {
        pools[at].is_in_newest_submit = 0;
        for (uint32_t each = 0; each < count; each++)
            if (pools[at].pool && pools[at].buffer == buffers[each]) pools[at].is_in_newest_submit = 1;
    }
    pthread_mutex_unlock(&pools_lock);
}

static int32_t submit(void *queue, void *count, submit_description *work, void *fence) {
    set_newest_submit(work->buffers, work->buffer_count);
    return find(instance, "vkQueueSubmit")(queue, count, work, fence);
}

static int32_t wait_until_idle(void *device) {
    set_newest_submit(NULL, 0);
    return find(instance, "vkDeviceWaitIdle")(device, NULL, NULL, NULL);
}

/* GPU-assisted validation may still look at the newest submit's buffers during the next one. */
static void destroy_command_pool(void *device, void *pool, void *allocator) {
    pthread_mutex_lock(&pools_lock);
    int at = index_of(pool);
    if (pools[at].is_in_newest_submit) refuse("a command buffer of the newest submit is destroyed");
    pools[at].pool = NULL;
    pthread_mutex_unlock(&pools_lock);
    find(instance, "vkDestroyCommandPool")(device, pool, allocator, NULL);
}

static void *find_for_device(void *device, const char *name) {
    if (!strcmp(name, "vkAllocateCommandBuffers")) return allocate_command_buffer;
    if (!strcmp(name, "vkQueueSubmit")) return submit;
    if (!strcmp(name, "vkDeviceWaitIdle")) return wait_until_idle;
    if (!strcmp(name, "vkDestroyCommandPool")) return destroy_command_pool;
    if (!strcmp(name, "vkDestroyDevice")) return destroy_device;
    if (!strcmp(name, "vkCreateBuffer")) return create_buffer;
    return ((void *(*)(void *, const char *))(void *)find(instance, "vkGetDeviceProcAddr"))(device, name);
}

void *vkGetInstanceProcAddr(void *handle, const char *name) {
    if (!strcmp(name, "vkCreateInstance")) return create_instance;
    if (!strcmp(name, "vkDestroyInstance")) return destroy_instance;
    if (!strcmp(name, "vkEnumeratePhysicalDevices")) return list_devices;
    if (!strcmp(name, "vkCreateDevice")) return create_device;
    if (!strcmp(name, "vkGetPhysicalDeviceProperties2")) return get_properties;
    if (!strcmp(name, "vkGetDeviceProcAddr")) return find_for_device;
    return find(handle, name);
}

__attribute__((constructor)) static void load(void) {
    void *loader = dlopen(LOADER, RTLD_NOW | RTLD_DEEPBIND);
    if (!loader) refuse(dlerror());
    find = dlsym(loader, "vkGetInstanceProcAddr");
}
