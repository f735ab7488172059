// Which devices there are, and which one a construct picks.
#define WITH_PROBE
#include "check.h"

static void the_host_comes_after_four_devices(void) {
  CHECK(omp_get_num_devices() == 4 && HOST == 4 && omp_get_device_num() == HOST);
  for (int device = 0; device < 4; device++)
    CHECK(works_on_a_copy(device));
}

static void the_hosts_number_runs_a_region_on_the_host(void) {
  int x = 0;
#pragma omp target device(HOST) map(to : x)
  x = omp_is_initial_device();
  CHECK(x == 1);
}

static void the_default_device_can_be_changed(void) {
  int x = 0;
  CHECK(omp_get_default_device() == 0);
  omp_set_default_device(3);
#pragma omp target data map(to : x)
  CHECK(omp_target_is_present(&x, 3) && !omp_target_is_present(&x, 0));
  omp_set_default_device(0);
}

static void teams_and_threads_share_a_loop(void) {
  long sum = 0;
  int on_host = 0, teams = 0;
#pragma omp target teams distribute parallel for num_teams(2) \
    reduction(+ : sum) reduction(max : on_host, teams)
  for (int i = 0; i < 1000; i++) {
    sum += i;
    on_host |= omp_is_initial_device();
    teams = omp_get_num_teams();
  }
  CHECK(sum == 499500 && !on_host && teams <= 2);
}

static void a_uid_leads_back_to_a_device(void) {
  const char *uid = omp_get_uid_from_device(0);
  CHECK(uid && omp_get_device_from_uid(uid) == 0);
  CHECK(omp_get_device_from_uid("no such device") == omp_invalid_device);
}

int main(void) {
  the_host_comes_after_four_devices();
  the_hosts_number_runs_a_region_on_the_host();
  the_default_device_can_be_changed();
  teams_and_threads_share_a_loop();
  a_uid_leads_back_to_a_device();
}
