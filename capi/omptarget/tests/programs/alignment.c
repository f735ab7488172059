// llvm-fails: a copy is aligned to 16 bytes only
// Every byte of a device's copy is as aligned as the host's, up to a page.
#define WITH_PROBE
#include "check.h"

enum { PAGE = 4096 };

static void a_type_keeps_its_alignment(void) {
  static struct { _Alignas(128) float values[32]; } tiles[8];
  static struct { _Alignas(PAGE) char bytes[3]; } page;
  uintptr_t seen = 1;
  for (int i = 0; i < 8; i++) {
#pragma omp target map(to : tiles[i : 1]) map(from : seen)
    seen = (uintptr_t)&tiles[i];
    CHECK(seen % 128 == 0);
  }
#pragma omp target map(to : page) map(from : seen)
  seen = (uintptr_t)&page;
  CHECK(seen % PAGE == 0);
#pragma omp target firstprivate(page) map(from : seen)
  seen = (uintptr_t)&page;
  CHECK(seen % PAGE == 0);
}

static void a_partly_mapped_struct_keeps_its_alignment(void) {
  static struct { _Alignas(1024) char head[5000]; char a, b; } whole;
  uintptr_t seen = 1;
#pragma omp target map(to : whole.a, whole.b) map(from : seen)
  seen = (uintptr_t)&whole.a;
  CHECK(seen % 1024 == 5000 % 1024);
}

static void an_interior_point_keeps_its_alignment(void) {
  char *pages = aligned_alloc(PAGE, 3 * PAGE);
  for (int alignment = 2; alignment <= PAGE; alignment *= 2)
    for (int header = 0; header < 200; header += 33) {
      char *packet = pages + PAGE + alignment % PAGE - header;
#pragma omp target data map(alloc : packet[0 : header + 1])
      CHECK((uintptr_t)omp_get_mapped_ptr(packet + header, 0) % alignment == 0);
    }
  free(pages);
}

static void small_sections_of_an_aligned_array_do_not_take_a_page_each(void) {
  enum { SECTIONS = 50000 };
  long *array = memset(aligned_alloc(PAGE, 4 * SECTIONS * sizeof(long)), 0, 4 * SECTIONS * sizeof(long));
  long before = resident_kib();
  for (int i = 0; i < SECTIONS; i++) {
#pragma omp target enter data map(to : array[4 * i : 4])
  }
  CHECK(resident_kib() - before < SECTIONS);
}

int main(void) {
  CHECK(works_on_a_copy(0));
  a_type_keeps_its_alignment();
  a_partly_mapped_struct_keeps_its_alignment();
  an_interior_point_keeps_its_alignment();
  small_sections_of_an_aligned_array_do_not_take_a_page_each();
}
