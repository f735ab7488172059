/* What the cases share. Each runs in a process of its own, on a device of the platform that is asked for. */
#define _GNU_SOURCE
#include <stdbool.h> /* before the next header, which needs it */

#include <offload/OffloadAPI.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct test_case {
    const char *name;
    void (*run)(void);
    struct test_case *next;
} test_case;
extern test_case *cases;

#define CASE(name)                                                 \
    static void name(void);                                        \
    __attribute__((constructor)) static void list_##name(void) {   \
        static test_case entry = {#name, name, NULL};              \
        entry.next = cases, cases = &entry;                        \
    }                                                              \
    static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition, "false"))
#define SKIP_IF(condition, why) do if (condition) return (void)printf("skipped: %s", why); while (0)
#define TRY(call) expect(__FILE__, __LINE__, #call, call, OL_ERRC_SUCCESS)
#define REFUSED(code, call) expect(__FILE__, __LINE__, #call, call, OL_ERRC_##code)

void fail(const char *file, int line, const char *what, const char *why);
void expect(const char *file, int line, const char *what, ol_result_t result, ol_errc_t code);

/* `second` is another device of the same platform, or else the host. */
extern ol_device_handle_t device, second, host;
extern ol_platform_backend_t backend;
extern char *image;
extern size_t image_size;

void find_devices(void);
void *allocate(ol_device_handle_t owner, ol_alloc_type_t kind, size_t size);
ol_queue_handle_t new_queue(ol_device_handle_t owner);
/* Blocks the queue until the semaphore is posted. */
sem_t *hold(ol_queue_handle_t queue);
