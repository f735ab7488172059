// Opened and closed at run time.
int plugin_counter = 100;
#pragma omp declare target enter(plugin_counter)

int plugin_add(int device, int *amount) {
  int value = 0;
#pragma omp target device(device) map(to : amount[0 : 1]) map(from : value)
  value = plugin_counter += *amount;
  return value;
}
