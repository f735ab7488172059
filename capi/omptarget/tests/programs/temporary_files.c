// llvm-fails: each run leaves its image files behind
#define WITH_PROBE
#include "check.h"

// Names the files that hold device code, because a library may ignore TMPDIR.
static void print_image_file(int device) {
  uintptr_t constant = 0, start, end;
  char line[4096];
#pragma omp target device(device) map(from : constant)
  constant = (uintptr_t)"a constant of the image";
  FILE *maps = fopen("/proc/self/maps", "r");
  CHECK(maps != NULL);
  while (fgets(line, sizeof line, maps))
    if (sscanf(line, "%lx-%lx", &start, &end) == 2 && constant - start < end - start && strchr(line, '/'))
      fputs(strchr(line, '/'), stdout);
  fclose(maps);
}

static void use_every_device(const char *ending) {
  for (int device = 0; device < 4; device++) {
    CHECK(works_on_a_copy(device));
    print_image_file(device);
  }
  fflush(stdout);
  // _Exit skips every handler, as a crash would.
  if (!strcmp(ending, "abruptly"))
    _Exit(0);
}

static void a_run_leaves_no_file(const char *program, const char *ending) {
  char folder[] = "temporary-XXXXXX", command[4096], paths[4 * 4096] = {0};
  CHECK(mkdtemp(folder) != NULL);
  snprintf(command, sizeof command, "TMPDIR=\"$PWD/%s\" '%s' %s", folder, program, ending);
  FILE *child = popen(command, "r");
  CHECK(child != NULL);
  paths[fread(paths, 1, sizeof paths - 1, child)] = 0;
  int status = pclose(child), folder_was_empty = rmdir(folder) == 0;
  CHECK(status == 0 && folder_was_empty);
  for (char *path = strtok(paths, "\n"); path; path = strtok(NULL, "\n"))
    CHECK(access(path, F_OK) != 0);
}

int main(int argc, char **argv) {
  if (argc > 1) {
    use_every_device(argv[1]);
    return 0;
  }
  a_run_leaves_no_file(argv[0], "normally");
  a_run_leaves_no_file(argv[0], "abruptly");
}
