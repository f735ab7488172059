/* Usage: cases            lists the cases
          cases PLATFORM IMAGE CASE */
#include "rig.h"

test_case *cases;
ol_device_handle_t device, second, host;
ol_platform_backend_t backend;
char *image;
size_t image_size;
static const char *wanted_platform;

void fail(const char *file, int line, const char *what, const char *why) {
    fprintf(stderr, "%s:%d: %s: %s\n", file, line, what, why);
    _Exit(1);
}

void expect(const char *file, int line, const char *what, ol_result_t result, ol_errc_t code) {
    if (!result) return code == OL_ERRC_SUCCESS ? (void)0 : fail(file, line, what, "it succeeded");
    if (!result->Details || !*result->Details) fail(file, line, what, "it gave no details");
    if (result->Code != code) fprintf(stderr, "code %d, ", result->Code), fail(file, line, what, result->Details);
}

static bool choose(ol_device_handle_t found, void *unused) {
    (void)unused;
    ol_platform_handle_t platform;
    ol_platform_backend_t number;
    TRY(olGetDeviceInfo(found, OL_DEVICE_INFO_PLATFORM, sizeof platform, &platform));
    TRY(olGetPlatformInfo(platform, OL_PLATFORM_INFO_BACKEND, sizeof number, &number));
    const char *names[] = {"vulkan", "cuda", "amdgpu", "l0", "host"};
    if (number == OL_PLATFORM_BACKEND_HOST) host = found;
    if (strcmp(names[number], wanted_platform) == 0 && !second) backend = number, *(device ? &second : &device) = found;
    return true;
}

void find_devices(void) {
    device = second = host = NULL;
    TRY(olIterateDevices(choose, NULL));
    CHECK(device && host);
    if (!second) second = host;
}

void *allocate(ol_device_handle_t owner, ol_alloc_type_t kind, size_t size) {
    void *block = NULL;
    TRY(olMemAlloc(owner, kind, size, &block));
    return block;
}

ol_queue_handle_t new_queue(ol_device_handle_t owner) {
    ol_queue_handle_t queue;
    TRY(olCreateQueue(owner, &queue));
    return queue;
}

static void wait_for_post(void *semaphore) { CHECK(sem_wait(semaphore) == 0); }

sem_t *hold(ol_queue_handle_t queue) {
    static sem_t semaphores[8], *next = semaphores;
    sem_init(next, 0, 0);
    TRY(olLaunchHostFunction(queue, wait_for_post, next));
    return next++;
}

int main(int count, char **words) {
    static char bytes[1 << 20];
    test_case *chosen = cases;
    for (; chosen && (count != 4 || strcmp(chosen->name, words[3])); chosen = chosen->next)
        if (count == 1) puts(chosen->name);
    if (!chosen) return count != 1;
    FILE *file = fopen(words[2], "rb");
    CHECK(file);
    wanted_platform = words[1], image = bytes, image_size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    TRY(olInit());
    find_devices();
    chosen->run();
    TRY(olShutDown());
}
