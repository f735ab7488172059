/* Usage: scale_add IMAGE...  Runs kernels/scale_add.c on every device that one of the images fits. */
#include <stdbool.h> /* before the next header, which needs it */

#include <offload/OffloadAPI.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 10000 };

static void try(ol_result_t result) {
    if (result == OL_SUCCESS) return;
    fprintf(stderr, "scale_add: %s\n", result->Details);
    exit(1);
}

/* The first image that fits the device, loaded; or null. */
static ol_program_handle_t load(ol_device_handle_t device, char **paths) {
    static char image[1 << 20];
    ol_program_handle_t program = NULL;
    for (; *paths && !program; paths++) {
        FILE *file = fopen(*paths, "rb");
        if (!file) perror(*paths), exit(1);
        size_t size = fread(image, 1, sizeof image, file);
        fclose(file);
        bool fits;
        try(olIsValidBinary(device, image, size, &fits));
        if (fits) try(olCreateProgram(device, image, size, &program));
    }
    return program;
}

static bool run(ol_device_handle_t device, void *paths) {
    ol_program_handle_t program = load(device, paths);
    if (!program) return true;
    ol_symbol_handle_t kernel;
    size_t threads;
    try(olGetSymbol(program, "scale_add", OL_SYMBOL_KIND_KERNEL, &kernel));
    try(olCalculateOptimalOccupancy(device, kernel, 0, &threads));

    struct { float *x, *y, a; uint32_t count; } arguments = {.a = 2, .count = COUNT};
    try(olMemAlloc(device, OL_ALLOC_TYPE_MANAGED, COUNT * sizeof(float), (void **)&arguments.x));
    try(olMemAlloc(device, OL_ALLOC_TYPE_MANAGED, COUNT * sizeof(float), (void **)&arguments.y));
    for (int i = 0; i < COUNT; i++) arguments.x[i] = i, arguments.y[i] = 1;

    ol_queue_handle_t queue;
    ol_kernel_launch_size_args_t size = {1, {32, 1, 1}, {(uint32_t)threads, 1, 1}, 0};
    try(olCreateQueue(device, &queue));
    try(olLaunchKernel(queue, device, kernel, &arguments, sizeof arguments, &size));
    try(olMemFree(arguments.x)); /* takes effect once the launch is over */
    try(olSyncQueue(queue));

    int wrong = 0;
    for (int i = 0; i < COUNT; i++) wrong += arguments.y[i] != 2 * i + 1;
    char name[256];
    try(olGetDeviceInfo(device, OL_DEVICE_INFO_NAME, sizeof name, name));
    printf("%s: %d of %d results are wrong\n", name, wrong, COUNT);
    if (wrong) exit(1);
    try(olMemFree(arguments.y));
    try(olDestroyQueue(queue));
    try(olDestroyProgram(program));
    return true;
}

int main(int count, char **words) {
    if (count < 2) return fputs("usage: scale_add IMAGE...\n", stderr), 2;
    try(olInit());
    try(olIterateDevices(run, words + 1));
    try(olShutDown());
}
