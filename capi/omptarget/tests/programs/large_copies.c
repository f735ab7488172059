// Copies that are large enough to be shared between threads, at a ragged size.
#include "check.h"

enum { SIZE = (97 << 20) + 13, MARGIN = 64 };

static unsigned char expected(size_t at) { return at * 2654435761u >> 13; }

static void every_byte_arrives_and_no_other_changes(void) {
  unsigned char *bytes = malloc(SIZE + 2 * MARGIN), *inner = bytes + MARGIN;
  CHECK(bytes != NULL);
  for (size_t at = 0; at < SIZE; at++)
    inner[at] = expected(at);
#pragma omp target data map(tofrom : inner[0 : SIZE])
  memset(bytes, 0xee, SIZE + 2 * MARGIN);
  size_t wrong = 0;
  for (size_t at = 0; at < SIZE; at++)
    wrong += inner[at] != expected(at);
  for (size_t at = 0; at < MARGIN; at++)
    wrong += bytes[at] != 0xee || inner[SIZE + at] != 0xee;
  CHECK(wrong == 0);
  free(bytes);
}

int main(void) { every_byte_arrives_and_no_other_changes(); }
