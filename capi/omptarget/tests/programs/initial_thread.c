// llvm-fails: a region is part of the host's team, and shares its control variables
// flags: -lm -frounding-math
// env: OMP_STACKSIZE=16M OMP_PROC_BIND=true OMP_NUM_THREADS=3 OMP_SCHEDULE=guided,5
// A region starts as a new initial thread, whoever meets it.
#define WITH_PROBE
#include "check.h"
#include <fenv.h>
#include <pthread.h>

// The C library takes it out of every thread's stack.
_Thread_local char large_thread_local[12 << 20];

#pragma omp begin declare target
__attribute__((noinline)) static void mark(int *cells) {
#pragma omp for
  for (int i = 0; i < 8; i++)
    cells[i] = 1;
}

// It leaves other values behind, which neither the host nor the next region may see.
static int is_a_fresh_initial_thread(void) {
  omp_sched_t kind;
  int chunk, team = 0;
  omp_get_schedule(&kind, &chunk);
#pragma omp parallel reduction(+ : team)
  team++;
  int is_fresh = omp_get_level() == 0 && !omp_in_parallel() && omp_get_thread_num() == 0 && !omp_in_final() &&
                 omp_get_num_threads() == 1 && omp_get_team_num() == 0 && !omp_get_dynamic() && team == 3 &&
                 kind == omp_sched_guided && chunk == 5 && omp_get_max_active_levels() == 1 &&
                 omp_get_default_allocator() == omp_default_mem_alloc;
  omp_set_num_threads(7);
  omp_set_schedule(omp_sched_dynamic, 9);
  omp_set_max_active_levels(4);
  return is_fresh;
}

static void (*volatile through_a_pointer)(int *) = mark;
#pragma omp end declare target

static void regions_start_afresh(void) {
  int threads = omp_get_max_threads(), levels = omp_get_max_active_levels();
  for (int round = 0; round < 2; round++) {
    int is_fresh = 0, direct[8] = {0}, indirect[8] = {0};
#pragma omp target map(from : is_fresh)
    is_fresh = is_a_fresh_initial_thread();
#pragma omp target map(tofrom : direct)
    mark(direct);
#pragma omp target map(tofrom : indirect)
    through_a_pointer(indirect);
    CHECK(is_fresh);
    for (int i = 0; i < 8; i++)
      CHECK(direct[i] && indirect[i]);
  }
  CHECK(omp_get_max_threads() == threads && omp_get_max_active_levels() == levels);
}

static void a_nowait_region_forms_teams(void) {
  int sum = 0, is_fresh = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) nowait
  for (int i = 0; i < 100; i++)
    sum += i;
#pragma omp target map(from : is_fresh) nowait
  is_fresh = is_a_fresh_initial_thread();
#pragma omp taskwait
  CHECK(sum == 4950 && is_fresh);
}

static void a_thread_limit_holds_for_its_region_alone(void) {
  int limit = 0, team = 0;
#pragma omp target thread_limit(2) map(from : limit) map(tofrom : team)
  {
    limit = omp_get_thread_limit();
#pragma omp parallel reduction(+ : team)
    team++;
  }
  CHECK(limit == 2 && team == 2);
#pragma omp task
  regions_start_afresh();
#pragma omp taskwait
}

static void a_taskwait_does_not_wait_for_the_hosts_tasks(void) {
  omp_event_handle_t later = 0;
  int value = 0;
#pragma omp task detach(later)
  ;
#pragma omp target map(tofrom : value)
  {
#pragma omp task shared(value)
    value = 1;
#pragma omp taskwait
  }
  omp_fulfill_event(later);
#pragma omp taskwait
  CHECK(value == 1);
}

// Only speed depends on this, so no other test would notice that the search of calls has broken.
static void a_kernel_that_never_calls_libomp_stays_on_its_thread(void) {
#pragma omp parallel num_threads(2)
  {
    char here = 0;
    uintptr_t there = 0;
#pragma omp target map(from : there)
    {
      char text[32];
      there = (uintptr_t)text + snprintf(text, sizeof text, "%d", omp_get_device_num());
    }
    CHECK((uintptr_t)&here - there < 1 << 20);
  }
}

static void a_region_rounds_as_its_caller_does(void) {
  double thirds[2], one = 1;
#pragma omp parallel num_threads(1)
  for (int i = 0; i < 2; i++) {
    fesetround(i ? FE_TONEAREST : FE_UPWARD);
#pragma omp target map(from : thirds[i : 1])
    thirds[i] = one / (3 + omp_get_level());
  }
  CHECK(thirds[0] > thirds[1]);
}

static void *use_a_large_stack(void *unused) {
  int last = 0;
#pragma omp parallel num_threads(1)
#pragma omp target map(from : last)
  {
    volatile char large[64 << 20];
    for (size_t at = sizeof large; at > 0; at -= 4096)
      last = large[at - 1] = 1 + omp_get_level();
  }
  CHECK(last == 1);
  return NULL;
}

static void a_region_has_its_callers_stack(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, 100 << 20) == 0);
  CHECK(pthread_create(&thread, &attributes, use_a_large_stack, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

int main(void) {
  CHECK(works_on_a_copy(0));
  omp_set_num_threads(2);
  omp_set_dynamic(1);
  omp_set_schedule(omp_sched_static, 2);
  omp_set_default_allocator(omp_low_lat_mem_alloc);
  regions_start_afresh();
  omp_set_dynamic(0);
#pragma omp parallel num_threads(4)
  {
#pragma omp masked filter(1)
    regions_start_afresh();
    regions_start_afresh();
  }
#pragma omp teams num_teams(2)
#pragma omp parallel num_threads(1)
  regions_start_afresh();
#pragma omp task final(1)
  regions_start_afresh();
  a_kernel_that_never_calls_libomp_stays_on_its_thread();
  a_region_rounds_as_its_caller_does();
  a_region_has_its_callers_stack();
  a_thread_limit_holds_for_its_region_alone();
  a_nowait_region_forms_teams();
  a_taskwait_does_not_wait_for_the_hosts_tasks();
}
