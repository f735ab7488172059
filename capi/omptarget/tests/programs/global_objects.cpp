// Each device constructs its own global objects once, in order, and destroys them at exit.
#include "check.h"

#pragma omp begin declare target
struct Tracked {
  int serial, on_host, farewell = -1;
  static int constructed;

  Tracked() : serial(++constructed), on_host(omp_is_initial_device()) {}
  // A CPU device shares the process's descriptors, which is how a destructor can be seen at all.
  ~Tracked() {
    char mark = '0' + serial;
    if (farewell >= 0 && write(farewell, &mark, 1) != 1)
      _exit(2);
  }
};
int Tracked::constructed;
Tracked first, second;
#pragma omp end declare target

static void constructors_ran_once_on(int device, int farewell) {
  int right = 0;
#pragma omp target device(device) map(from : right)
  {
    right = first.serial == 1 && second.serial == 2 && Tracked::constructed == 2 && !first.on_host;
    first.farewell = second.farewell = farewell;
  }
  CHECK(right && first.farewell == -1);
}

int main(int argc, char **argv) {
  if (argc > 1) {
    constructors_ran_once_on(0, STDOUT_FILENO);
    constructors_ran_once_on(2, STDOUT_FILENO);
    constructors_ran_once_on(0, STDOUT_FILENO);
    return 0;
  }
  char command[4096], marks[16] = {0};
  snprintf(command, sizeof command, "'%s' child", argv[0]);
  FILE *child = popen(command, "r");
  CHECK(child && fread(marks, 1, sizeof marks - 1, child) > 0 && pclose(child) == 0);
  CHECK(strcmp(marks, "2121") == 0);
}
