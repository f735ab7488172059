// llvm-fails: its CPU device gives omp_interop_none
#define WITH_PROBE
#include "check.h"

static void an_object_describes_its_device(void) {
  omp_interop_t object = omp_interop_none;
  int code = omp_irc_other;
#pragma omp interop init(target : object) device(1)
  CHECK(object != omp_interop_none);
  CHECK(omp_get_interop_int(object, omp_ipr_device_num, &code) == 1 && code == omp_irc_success);
  CHECK(omp_get_interop_ptr(object, omp_ipr_device_num, &code) == NULL && code == omp_irc_type_int);
  CHECK(omp_get_interop_int(object, omp_ipr_first - 1, &code) == 0 && code == omp_irc_out_of_range);
#pragma omp interop destroy(object) device(1)
  CHECK(object == omp_interop_none);
  CHECK(omp_get_interop_int(object, omp_ipr_device_num, &code) == 0 && code == omp_irc_empty);
}

static void the_construct_waits_for_its_dependences(void) {
  omp_interop_t object = omp_interop_none;
  int x = 0;
#pragma omp interop init(targetsync : object)
  CHECK(object != omp_interop_none);
#pragma omp target map(tofrom : x) nowait depend(out : x)
  x += 1;
#pragma omp interop use(object) depend(inout : x)
  CHECK(x == 1);
#pragma omp target map(tofrom : x) nowait depend(out : x)
  x += 1;
#pragma omp interop destroy(object) depend(inout : x)
  CHECK(x == 2 && object == omp_interop_none);
}

int main(void) {
  CHECK(works_on_a_copy(1));
  an_object_describes_its_device();
  the_construct_waits_for_its_dependences();
}
