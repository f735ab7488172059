// flags: -g
// Each variable is read once, so the program runs itself again for every setting.
#define WITH_PROBE
#include "check.h"

static const char *program;
static char output[1 << 16];

static int passes(const char *setting, const char *check) {
  char command[4096];
  snprintf(command, sizeof command, "%s '%s' %s 2>&1", setting, program, check);
  FILE *child = popen(command, "r");
  CHECK(child != NULL);
  output[fread(output, 1, sizeof output - 1, child)] = 0;
  if (pclose(child) == 0)
    return 1;
  fputs(output, stderr);
  return 0;
}

static void constructs_use_device_two(void) {
  int traced_variable = 0;
#pragma omp target data map(to : traced_variable)
  CHECK(omp_target_is_present(&traced_variable, 2) && !omp_target_is_present(&traced_variable, 0));
}

static void a_league_has(int expected_teams, int expected_threads) {
  int teams = 0, threads = 0;
#pragma omp target teams map(tofrom : teams, threads)
#pragma omp parallel
  if (omp_get_team_num() == 0 && omp_get_thread_num() == 0) {
    teams = omp_get_num_teams();
    threads = omp_get_num_threads();
  }
  CHECK(teams == expected_teams && threads == expected_threads);
}

static void freed_blocks_are_not_cached(void) {
  enum { SIZE = 48 << 20 };
  void *block = omp_target_alloc(SIZE, 0);
  CHECK(block && omp_target_memset(block, 1, SIZE, 0));
  long in_use = resident_kib();
  omp_target_free(block, 0);
  CHECK(in_use - resident_kib() > SIZE / 1024 / 2);
}

static void run_check(const char *name) {
  if (!strcmp(name, "host")) {
    CHECK(omp_get_num_devices() == 0 && !works_on_a_copy(0));
    return;
  }
  CHECK(works_on_a_copy(0));
  if (!strcmp(name, "device-two"))
    constructs_use_device_two();
  if (!strcmp(name, "league"))
    a_league_has(3, 2);
  if (!strcmp(name, "uncached"))
    freed_blocks_are_not_cached();
}

int main(int argc, char **argv) {
  if (argc > 1) {
    run_check(argv[1]);
    return 0;
  }
  program = argv[0];
  CHECK(passes("", "offload") && !*output);
  CHECK(passes("OMP_TARGET_OFFLOAD=DEFAULT", "offload"));
  CHECK(passes("OMP_TARGET_OFFLOAD=disabled", "host"));
  CHECK(passes("OMP_DEFAULT_DEVICE=2", "device-two"));
  // libomp keeps a league within the machine's cores unless KMP_TEAMS_THREAD_LIMIT says otherwise.
  CHECK(passes("OMP_NUM_TEAMS=3 OMP_TEAMS_THREAD_LIMIT=2 OMP_NUM_THREADS=4 KMP_TEAMS_THREAD_LIMIT=16",
               "league"));
  CHECK(passes("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0", "uncached"));
  CHECK(passes("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=4096", "uncached"));
  CHECK(passes("LIBOMPTARGET_INFO=0", "offload") && !*output);
  CHECK(passes("LIBOMPTARGET_INFO=-1 OMP_DEFAULT_DEVICE=2", "device-two"));
  CHECK(strstr(output, "traced_variable") && strstr(output, "environment.c"));
}
