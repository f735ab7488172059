// Uses a device from its constructor, before the program's own image is registered.
static int first_counter = 100;
#pragma omp declare target enter(first_counter)

int first_at_load;

int first_next(int device) {
  int value = 0;
#pragma omp target device(device) map(from : value)
  value = ++first_counter;
  return value;
}

__attribute__((constructor)) static void use_a_device(void) { first_at_load = first_next(0); }
