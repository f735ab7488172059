// Globals have the device's own copies, and the device runtime knows its device and its clock.
#include "../programs/check.h"

int counter = 10, table[3] = {1, 2, 3}, linked = 7, *pointer;
#pragma omp declare target enter(counter, table, pointer) link(linked)

int main(void) {
  int pointee[2] = {100, 200}, seen;
  counter = 1000, pointer = pointee;
#pragma omp target map(from : seen) map(tofrom : linked) map(to : pointer[0 : 2])
  seen = counter++ + table[2] + linked++ + pointer[1];
  CHECK(seen == 220 && linked == 8 && counter == 1000);

  table[0] = 50;
#pragma omp target update to(table) from(counter)
  int devices, number;
  double tick;
#pragma omp target map(from : seen, devices, number, tick)
  seen = table[0], devices = omp_get_num_devices(), number = omp_get_device_num(), tick = omp_get_wtick();
  CHECK(counter == 11 && seen == 50 && tick == 1e-9);
  printf("%d %d, device %d of %d\n", counter, seen, number, devices);
}
