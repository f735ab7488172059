// As an inline function or a template would, this gives two units one region.
__attribute__((weak)) int shared_region(void) {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  return !on_host;
}
