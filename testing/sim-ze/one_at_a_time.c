/* Stands in front of Intel's loader and lets one thread in at a time, since the validation layer's
   checkers are not thread-safe. LOADER is the loader's path, and FUNCTIONS is `PASS(name)` for each
   function but the two that wait. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <time.h>

/* Every parameter of the API is an integer or a pointer, and none has more than these. */
#define WORDS uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h, \
    uint64_t i, uint64_t j, uint64_t k, uint64_t l

enum { NOT_READY = 1, NAP_NANOSECONDS = 20000 };

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static uint32_t pass(void **function, const char *name, WORDS) {
    pthread_mutex_lock(&turn);
    if (!*function) *function = dlsym(dlopen(LOADER, RTLD_NOW | RTLD_DEEPBIND), name);
    uint32_t result = ((uint32_t (*)(WORDS))*function)(a, b, c, d, e, f, g, h, i, j, k, l);
    pthread_mutex_unlock(&turn);
    return result;
}

#define PASS(name) \
    uint32_t name(WORDS) { \
        static void *function; \
        return pass(&function, #name, a, b, c, d, e, f, g, h, i, j, k, l); \
    }

/* Polls, so that other threads get their turn meanwhile. */
#define WAIT(name) \
    uint32_t name(uint64_t handle, uint64_t timeout) { \
        static void *function; \
        for (uint64_t waited = 0;; waited += NAP_NANOSECONDS) { \
            uint32_t result = pass(&function, #name, handle, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0); \
            if (result != NOT_READY || waited >= timeout) return result; \
            nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, 0); \
        } \
    }

FUNCTIONS
WAIT(zeEventHostSynchronize)
WAIT(zeCommandListHostSynchronize)
