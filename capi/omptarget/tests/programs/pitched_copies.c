// llvm-fails: it makes a copy for each row, and writes no timeline
// Sections with gaps move in pitched copies. Each case runs in a process of its own, whose timeline is counted.
// There is no region, so with ON_A_GPU defined the program also runs on a simulated GPU.
#define _GNU_SOURCE
#include "check.h"
#include <sys/resource.h>
#include <sys/wait.h>

#define ROWS 500
#define EACH(index, count) for (int index = 0; index < (count); index++)

// It gives the program an image, without which it would have no device.
int anchor;
#pragma omp declare target enter(anchor)

static int m[ROWS][8], c[6][9][8], h[4][5][6][8], seen[ROWS * 8];

static void number(void *array, size_t bytes, int first) { EACH(i, (int)(bytes / sizeof(int))) ((int *)array)[i] = first + i; }

static void fetch(void *to, const void *mapped, size_t bytes) {
  CHECK(omp_target_memcpy(to, omp_get_mapped_ptr(mapped, 0), bytes, 0, 0, HOST, 0) == 0);
}

static void an_update_of_many_rows(void) {
#pragma omp target enter data map(to : m)
  number(m, sizeof m, 1);
#pragma omp target update to(m[0 : ROWS][2 : 3])
  fetch(seen, m, sizeof m);
  EACH(i, ROWS * 8) CHECK(seen[i] == (i % 8 >= 2 && i % 8 < 5 ? 1 + i : 0));
  memset(m, -1, sizeof m);
#pragma omp target update from(m[0 : ROWS / 2 : 2][3 : 4])
  EACH(i, ROWS) EACH(j, 8) CHECK(m[i][j] == (i % 2 == 0 && j >= 3 && j < 7 ? seen[8 * i + j] : -1));
}

// The planes are no whole number of row pitches apart.
static void an_update_in_three_dimensions(void) {
#pragma omp target enter data map(to : c)
  number(c, sizeof c, 1);
#pragma omp target update to(c[0 : 6][0 : 5 : 2][1 : 4])
  fetch(seen, c, sizeof c);
  EACH(i, 6) EACH(j, 9) EACH(k, 8) CHECK(seen[72 * i + 8 * j + k] == (j % 2 == 0 && k >= 1 && k < 5 ? c[i][j][k] : 0));
}

// The first takes a copy for each of three outer indices. The second has two dimensions that merge.
static void updates_in_four_dimensions(void) {
  number(h, sizeof h, 1);
#pragma omp target enter data map(to : h)
  memset(h, 0, sizeof h);
#pragma omp target update from(h[0 : 3][0 : 4][0 : 5][0 : 2])
#pragma omp target update from(h[0 : 4][0 : 5][0 : 3][6 : 2])
  EACH(i, 4) EACH(j, 5) EACH(k, 6) EACH(l, 8) {
    int has_moved = (i < 3 && j < 4 && k < 5 && l < 2) || (k < 3 && l >= 6);
    CHECK(h[i][j][k][l] == (has_moved ? 1 + ((i * 5 + j) * 6 + k) * 8 + l : 0));
  }
}

static void an_update_across_two_mappings_and_a_gap(void) {
  number(m, sizeof m, 1);
#pragma omp target enter data map(to : m[0 : 100])
#pragma omp target enter data map(to : m[300 : 150])
  memset(m, 0, sizeof m);
#pragma omp target update from(m[0 : ROWS][1 : 2])
  EACH(i, ROWS) EACH(j, 8) {
    int is_mapped = i < 100 || (i >= 300 && i < 450);
    CHECK(m[i][j] == (is_mapped && (j == 1 || j == 2) ? 1 + 8 * i + j : 0));
  }
}

// In each direction, one copy moves the members before the pointer and another those after it.
__attribute__((unused)) static void updates_around_attached_pointers(void) {
  static struct node { long before; int *pointer; long after; } nodes[ROWS], copy[ROWS];
#pragma omp target enter data map(to : nodes)
  EACH(i, ROWS) {
    nodes[i].pointer = m[i];
#pragma omp target enter data map(alloc : nodes[i].pointer[0 : 8])
    nodes[i].before = nodes[i].after = 1 + i;
  }
#pragma omp target update to(nodes[0 : ROWS / 2 : 2])
  fetch(copy, nodes, sizeof nodes);
  EACH(i, ROWS) {
    CHECK(copy[i].pointer == omp_get_mapped_ptr(m[i], 0));
    CHECK(copy[i].before == (i % 2 ? 0 : 1 + i) && copy[i].after == copy[i].before);
    nodes[i].before = nodes[i].after = -1;
  }
#pragma omp target update from(nodes[0 : ROWS / 2 : 2])
  EACH(i, ROWS) {
    CHECK(nodes[i].pointer == m[i]);
    CHECK(nodes[i].before == (i % 2 ? -1 : 1 + i) && nodes[i].after == nodes[i].before);
  }
}

static long peak_kib(void) {
  struct rusage usage;
  CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
  return usage.ru_maxrss;
}

// Eight bytes for each row would show.
__attribute__((unused)) static void a_million_rows_take_no_memory(void) {
  static char bytes[2 << 20];
  memset(bytes, 1, sizeof bytes);
#pragma omp target enter data map(to : bytes)
  memset(bytes, 0, sizeof bytes);
  long before = peak_kib();
#pragma omp target update from(bytes[0 : 1 << 20 : 2])
  CHECK(peak_kib() - before < 6 << 10);
  EACH(i, 2 << 20) CHECK(bytes[i] == (i % 2 == 0));
}

static int *array_on(int device, int first) {
  int *array = omp_target_alloc(sizeof seen, device);
  number(seen, sizeof seen, first);
  CHECK(array && omp_target_memcpy(array, seen, sizeof seen, 0, 0, device, HOST) == 0);
  return array;
}

// Copies a block of `int[5][100][8]` into `int[8][125][4]`.
static void rectangle(int to_device, int from_device, int is_async) {
  int *to = array_on(to_device, -100000), *from = array_on(from_device, 1);
  size_t volume[] = {4, 90, 3}, to_at[] = {3, 30, 1}, from_at[] = {1, 5, 2};
  size_t to_shape[] = {8, 125, 4}, from_shape[] = {5, 100, 8};
  if (is_async) {
    CHECK(!omp_target_memcpy_rect_async(to, from, sizeof(int), 3, volume, to_at, from_at, to_shape, from_shape,
                                        to_device, from_device, 0, NULL));
#pragma omp taskwait
  } else {
    CHECK(!omp_target_memcpy_rect(to, from, sizeof(int), 3, volume, to_at, from_at, to_shape, from_shape, to_device,
                                  from_device));
  }
  CHECK(omp_target_memcpy(seen, to, sizeof seen, 0, 0, HOST, to_device) == 0);
  EACH(i, 8) EACH(j, 125) EACH(k, 4) {
    int at = (i * 125 + j) * 4 + k, has_moved = i >= 3 && i < 7 && j >= 30 && j < 120 && k >= 1;
    CHECK(seen[at] == (has_moved ? 1 + ((i - 2) * 100 + j - 25) * 8 + k + 1 : -100000 + at));
  }
}

static void a_rectangle_to_a_device(void) { rectangle(0, HOST, 0); }
static void a_rectangle_from_a_device(void) { rectangle(HOST, 0, 0); }
static void a_rectangle_within_a_device(void) { rectangle(0, 0, 0); }
static void a_rectangle_between_devices(void) { rectangle(1, 0, 0); }
static void a_rectangle_in_a_task(void) { rectangle(0, HOST, 1); }

static void a_rectangle_within_the_host(void) {
  rectangle(HOST, HOST, 0);
  array_on(0, 0); // A timeline needs a device.
}

// Copies within one `int[ROWS][8]`, and leaves the result in `seen`.
static void within_an_array(size_t *volume, size_t *to_at, size_t *from_at) {
  int *array = array_on(0, 0);
  size_t shape[] = {ROWS, 8};
  CHECK(!omp_target_memcpy_rect(array, array, sizeof(int), 2, volume, to_at, from_at, shape, shape, 0, 0));
  CHECK(omp_target_memcpy(seen, array, sizeof seen, 0, 0, HOST, 0) == 0);
}

static void a_column_moves_within_its_array(void) {
  within_an_array((size_t[]){ROWS, 1}, (size_t[]){0, 7}, (size_t[]){0, 1});
  EACH(i, ROWS * 8) CHECK(seen[i] == (i % 8 == 7 ? i - 6 : i));
}

static void overlapping_rows_move_one_by_one(void) {
  within_an_array((size_t[]){3, 4}, (size_t[]){0, 0}, (size_t[]){1, 0});
  EACH(i, ROWS * 8) CHECK(seen[i] == (i < 24 && i % 8 < 4 ? i + 8 : i));
}

// How many pitched copies each case makes, and at most how many plain ones for setting up and checking.
#define CASE(function, pitched, plain) {#function, function, pitched, plain}
static const struct { const char *name; void (*run)(void); int pitched, plain; } cases[] = {
    CASE(an_update_of_many_rows, 2, 2),
    CASE(an_update_in_three_dimensions, 1, 2),
    CASE(updates_in_four_dimensions, 3 + 1, 1),
    CASE(an_update_across_two_mappings_and_a_gap, 2, 2),
#if HAS_STEPS_IN_ONE_DIMENSION
    CASE(updates_around_attached_pointers, 2 + 2, ROWS + 2),
    CASE(a_million_rows_take_no_memory, 1, 1),
#endif
    CASE(a_rectangle_to_a_device, 1, 2),
    CASE(a_rectangle_from_a_device, 1, 1),
    CASE(a_rectangle_within_a_device, 1, 3),
#ifdef ON_A_GPU
    CASE(a_rectangle_between_devices, 2, 3), // It goes through the host.
#else
    CASE(a_rectangle_between_devices, 1, 3),
#endif
    CASE(a_rectangle_in_a_task, 1, 2),
    CASE(a_rectangle_within_the_host, 0, 1),
    CASE(a_column_moves_within_its_array, 1, 2),
    CASE(overlapping_rows_move_one_by_one, 0, 2 + 3),
};

static int lines_with(const char *text) {
  FILE *timeline = fopen("timeline.json", "r");
  CHECK(timeline);
  int count = 0;
  for (char line[1024]; fgets(line, sizeof line, timeline);)
    count += strstr(line, text) != NULL;
  fclose(timeline);
  return count;
}

int main(int count, char **words) {
  if (count > 1) {
    CHECK(omp_get_num_devices() >= 2);
    cases[atoi(words[1])].run();
    return 0;
  }
  setenv("OFFLOAD_TIMELINE", "timeline.json", 1);
  int failures = 0;
  EACH(i, (int)(sizeof cases / sizeof *cases)) {
    char number[16];
    snprintf(number, sizeof number, "%d", i);
    remove("timeline.json");
    pid_t child = fork();
    if (child == 0)
      execl("/proc/self/exe", words[0], number, NULL), _Exit(1);
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child);
    int pitched = status ? -1 : lines_with("\"name\":\"pitched copy");
    int plain = status ? -1 : lines_with("\"name\":\"copy");
    if (pitched != cases[i].pitched || plain > cases[i].plain) {
      fprintf(stderr, "%s: status %d, %d pitched copies, %d plain\n", cases[i].name, status, pitched, plain);
      failures++;
    }
  }
  return failures;
}
