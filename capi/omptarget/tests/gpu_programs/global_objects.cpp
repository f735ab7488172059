// Constructors run before the first kernel. Destructors run at exit in the reverse order, after the host's,
// though the driver shuts down in an exit handler.
#include "../programs/check.h"

#pragma omp begin declare target
struct Noisy {
  int value;
  explicit Noisy(int value) : value(value + omp_is_initial_device()) {}
  ~Noisy() {
    printf("%d ends on the %s\n", value, omp_is_initial_device() ? "host" : "device");
#ifndef __NVPTX__
    fflush(stdout);
#endif
  }
};
// Their names are not in the order of their definitions.
Noisy early(20), middle(early.value + 40), late(middle.value + 60);
#pragma omp end declare target

int main() {
  int seen;
#pragma omp target map(from : seen)
  seen = late.value++;
  CHECK(seen == 120);
  printf("%d\n", seen);
}
