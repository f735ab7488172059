/* Regions for the simulated CUDA driver, whose log of them is compared between two libraries. Debian
   has no device runtime, so its functions are stubs, and the kernels are launched but not run. */
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __NVPTX__
#pragma omp begin declare target
int __kmpc_target_init(void *, void *) { return -1; }
void __kmpc_target_deinit(void) {}
int __kmpc_global_thread_num(void *) { return 0; }
void __kmpc_distribute_static_init_4(void *, int, int, void *, void *, void *, void *, int, int) {}
void __kmpc_distribute_static_fini(void *, int) {}
void __kmpc_for_static_init_4(void *, int, int, void *, void *, void *, void *, int, int) {}
void __kmpc_for_static_fini(void *, int) {}
void __kmpc_parallel_60(void *, int, int, int, int, void *, void *, void *, int64_t, int) {}
void *__kmpc_alloc_shared(uint64_t) { return 0; }
void __kmpc_free_shared(void *, uint64_t) {}
void *__kmpc_reduction_get_fixed_buffer(void) { return 0; }
int __kmpc_nvptx_parallel_reduce_nowait_v2(void *, uint64_t, void *, void *, void *) { return 1; }
int __kmpc_nvptx_teams_reduce_nowait_v2(void *, void *, uint32_t, uint64_t, void *, void *, void *, void *,
                                        void *, void *, void *) { return 1; }
int __kmpc_get_warp_size(void) { return 32; }
int __kmpc_get_hardware_thread_id_in_block(void) { return 0; }
int __kmpc_get_hardware_num_threads_in_block(void) { return 1; }
int64_t __kmpc_shuffle_int64(int64_t value, int16_t, int16_t) { return value; }
void __kmpc_barrier(void *, int) {}
uint64_t __omp_rtl_device_environment[6] __attribute__((visibility("protected"), used));
#pragma omp end declare target
#endif

int factor = 3;
#pragma omp declare target enter(factor)

static float x[1000];

static void loops_of_many_lengths(void) {
    int lengths[] = {1, 1000, 102400, 102401, 300000, 409600, 50000000};
    for (int each = 0; each < 7; each++) {
#pragma omp target teams distribute parallel for map(alloc : x)
        for (int i = 0; i < lengths[each]; i++) x[i % 1000] = i * factor;
    }
}

static void chosen_geometries(int count) {
#pragma omp target map(tofrom : x[10 : 20])
    x[10] = count;
#pragma omp target teams distribute parallel for num_teams(5) thread_limit(96) map(to : x)
    for (int i = 0; i < count; i++) x[i] = i;
#pragma omp target teams distribute parallel for thread_limit(2000) ompx_dyn_cgroup_mem(60000) map(from : x)
    for (int i = 0; i < count; i++) x[i] = i;
#pragma omp target teams distribute thread_limit(count / 10) map(alloc : x)
    for (int i = 0; i < count; i++) x[i] = i;
#pragma omp target teams ompx_bare num_teams(2, 3) thread_limit(8, 4) map(alloc : x)
    x[0] = 1;
}

static void reductions(int count) {
    double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(alloc : x)
    for (int i = 0; i < count; i++) sum += x[i];
    for (int round = 0; round < 3; round++) {
#pragma omp target teams distribute parallel for reduction(+ : sum) map(alloc : x) nowait depend(inout : sum)
        for (int i = 0; i < count; i++) sum += x[i];
    }
#pragma omp taskwait
}

static void data_makes_a_round_trip(void) {
    struct { int count; float *values; } list = {4, x};
    x[3] = 7, factor = 4;
#pragma omp target update to(factor)
#pragma omp target enter data map(to : list, list.values[0 : 4])
    x[3] = 0, factor = 0;
#pragma omp target update from(factor)
#pragma omp target exit data map(from : list.values[0 : 4]) map(release : list)
#pragma omp target update to(factor) device(1)
    int *near = omp_target_alloc(4, 0), *far = omp_target_alloc(4, 1), passing = 0, back = 0;
    omp_target_memcpy(near, &factor, 4, 0, 0, 0, omp_get_initial_device());
    /* Through the host, since the simulator refuses the contexts that LLVM names in a peer copy. */
    omp_target_memcpy(&passing, near, 4, 0, 0, omp_get_initial_device(), 0);
    omp_target_memcpy(far, &passing, 4, 0, 0, 1, omp_get_initial_device());
    omp_target_memcpy(&back, far, 4, 0, 0, omp_get_initial_device(), 1);
    omp_target_free(near, 0), omp_target_free(far, 1);
    printf("%g %d %d on %d devices\n", x[3], factor, back, omp_get_num_devices());
}

int main(int count, char **) {
    loops_of_many_lengths();
    chosen_geometries(1000);
    reductions(1000);
    data_makes_a_round_trip();
    /* At exit, LLVM's library unloads one device's module in the other's context, which the simulator refuses. */
    if (count > 1) fflush(stdout), _Exit(0);
}
