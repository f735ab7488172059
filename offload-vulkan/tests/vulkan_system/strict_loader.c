/* A Vulkan loader in front of the real one, which ends the process at what is known to crash real
 * drivers, though the specification allows it. It also states a small maxBufferSize, and holds the
 * application to it. LOADER names the real loader. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAINTENANCE_4_PROPERTIES = 1000413001, LARGEST_BUFFER = 96 << 20 };

/* Every handle and pointer is one word, so one type serves for the functions that are wrapped. */
typedef int32_t function(void *, void *, void *, void *);
typedef struct chained { int32_t type; struct chained *next; uint64_t first_field; } chained;
typedef struct { int32_t type; void *next; uint32_t flags; uint64_t size; } buffer_description;

static function *(*find)(void *instance, const char *name);
static void *instance;
static atomic_int inside, first_process;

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

static void *find_for_device(void *device, const char *name) {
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
