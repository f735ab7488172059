// A kernel ends the program as the argument says: by `exit`, `abort` or `trap`.
#include "client.h"

int main(int count, char **arguments) {
  CHECK(count == 2);
  int how = arguments[1][0], rounds = 0;
  printf("before\n");
  for (int round = 0; round < 4; round++) {
#pragma omp target map(rounds)
    if (++rounds == 4) {
      if (how == 't') __builtin_trap();
      Port port = open_port(how == 'e' ? EXIT : ABORT);
      send(&port, 0, 0, 0);
      receive(&port);
      send(&port, 42, 0, 0);
      close_port(&port);
    }
  }
  // LLVM's server ends the process in its own time.
  if (getenv("ON_LLVM")) pause();
  printf("after\n");
}
