#include <omp.h>
#include <stdio.h>

enum { COUNT = 1000 };

int main(void) {
  float x[COUNT], y[COUNT];
  for (int i = 0; i < COUNT; i++) x[i] = i, y[i] = 1;

  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();

#pragma omp target teams distribute parallel for map(to : x) map(tofrom : y)
  for (int i = 0; i < COUNT; i++) y[i] += 2 * x[i];

  printf("y[999] = %g, computed on %s\n", y[999], on_host ? "the host" : "a device");
  return on_host || y[999] != 1999;
}
