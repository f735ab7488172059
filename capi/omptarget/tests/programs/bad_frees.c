// llvm-fails: a bad free corrupts the heap or aborts
// stderr: omp_target_free
// stderr: omp_target_free
// stderr: omp_target_free
// stderr: omp_target_free
// stderr: omp_target_free
// stderr: omp_target_free
#define WITH_PROBE
#include "check.h"

enum { SMALL = 256, LARGE = 16 << 20, PROBES = 8 };

static char *filled(size_t size, int byte) {
  char *block = omp_target_alloc(size, 0);
  CHECK(block && omp_target_memset(block, byte, SMALL, 0) == block);
  return block;
}

static int holds(const char *block, int device, int byte) {
  char seen[SMALL], expected[SMALL];
  memset(expected, byte, SMALL);
  return omp_target_memcpy(seen, block, SMALL, 0, 0, HOST, device) == 0 && !memcmp(seen, expected, SMALL);
}

// A block that was wrongly taken back would be handed out here, and so be overwritten.
static void later_allocations_are_distinct(size_t size) {
  char *blocks[PROBES];
  for (int i = 0; i < PROBES; i++)
    blocks[i] = filled(size, i);
  for (int i = 0; i < PROBES; i++) {
    CHECK(holds(blocks[i], 0, i));
    omp_target_free(blocks[i], 0);
  }
}

static void a_second_free_changes_nothing(size_t size) {
  char *block = filled(size, 'x');
  omp_target_free(block, 0);
  omp_target_free(block, 0);
  later_allocations_are_distinct(size);
}

static void a_foreign_pointer_is_left_alone(char *foreign) {
  memset(foreign, 'x', SMALL);
  omp_target_free(foreign, 0);
  later_allocations_are_distinct(SMALL);
  CHECK(holds(foreign, HOST, 'x'));
}

static void a_block_survives_a_free(size_t offset, int device) {
  char *block = filled(SMALL, 'x');
  omp_target_free(block + offset, device);
  later_allocations_are_distinct(SMALL);
  CHECK(holds(block, 0, 'x'));
  omp_target_free(block, 0);
}

int main(void) {
  char on_stack[SMALL], *on_heap = malloc(SMALL);
  CHECK(works_on_a_copy(0) && works_on_a_copy(1));
  a_second_free_changes_nothing(SMALL);
  a_second_free_changes_nothing(LARGE);
  a_foreign_pointer_is_left_alone(on_heap);
  a_foreign_pointer_is_left_alone(on_stack);
  a_block_survives_a_free(64, 0);
  a_block_survives_a_free(0, 1);
  free(on_heap);
}
