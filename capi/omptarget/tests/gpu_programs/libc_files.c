// The C library's calls on files. Each lane of a warp has a file of its own, of its own length.
#include "../rpc/client.h"

enum { LANES = 32, STEPS = 16 };

#pragma omp begin declare target
static void use_a_file(int lane, long *step) {
  char name[] = {'f', 'A' + lane / 8, 'a' + lane % 8, 0}, other[] = {'g', name[1], name[2], 0}, bytes[256];
  int size = 7 * lane;
  for (int i = 0; i < size; i++) bytes[i] = 'a' + (i + lane) % 26;
  Word file = use_names(OPEN, name, "w+");
  *step++ = print(PRINT, file, "lane %d\n", &lane);
  *step++ = write_bytes(WRITE, file, bytes, size);
  *step++ = ask(FLUSH, file, 0, 0) + ask(TELL, file, 0, 0);
  *step++ = ask(SEEK, file, 0, SEEK_SET);
  *step++ = read_bytes(READ_LINE, file, bytes, sizeof bytes);
  *step++ = ask(UNGET, '!', file, 0);
  *step++ = read_bytes(READ, file, bytes, sizeof bytes);
  *step++ = 1000 * bytes[0] + bytes[size];
  *step++ = ask(IS_AT_END, file, 0, 0) != 0;
  *step++ = read_bytes(READ_LINE, file, bytes, sizeof bytes);
  ask(CLEAR_ERROR, file, 0, 0);
  *step++ = ask(IS_AT_END, file, 0, 0) + ask(HAS_ERROR, file, 0, 0);
  *step++ = ask(CLOSE, file, 0, 0);
  *step++ = use_names(RENAME, name, other);
  *step++ = use_names(OPEN, name, "r");
  *step++ = (int)use_names(REMOVE, name, 0);
  *step++ = use_names(REMOVE, other, 0);
}
#pragma omp end declare target

int main(void) {
  long steps[LANES][STEPS];
#pragma omp target parallel num_threads(LANES) map(from : steps)
  use_a_file(omp_get_thread_num(), steps[omp_get_thread_num()]);
  long expected[STEPS] = {8, 217, 225, 0, 9, '!', 218, 1000 * '!' + 'n', 1, 0, 0, 0, 0, 0, -1, 0};
  CHECK(memcmp(steps[31], expected, sizeof expected) == 0);
  for (int lane = 0; lane < LANES; lane++)
    for (int step = 0; step < STEPS; step++) printf("%ld%c", steps[lane][step], step + 1 < STEPS ? ' ' : '\n');

  // A kernel may also use a stream that the host has opened, and run a command.
  FILE *shared = tmpfile();
  Word handle = (Word)shared;
  int status;
#pragma omp target map(from : status)
  write_bytes(WRITE, handle, "x", 1), status = use_names(SYSTEM, "exit 3", 0);
  CHECK(ftell(shared) == 1 && status == 3 << 8);
}
