// Uses a device from its constructor, before the program's own image is registered.
static int second_counter = 200;
#pragma omp declare target enter(second_counter)

int second_at_load;

int second_next(int device) {
  int value = 0;
#pragma omp target device(device) map(from : value)
  value = ++second_counter;
  return value;
}

__attribute__((constructor)) static void use_a_device(void) { second_at_load = second_next(0); }
