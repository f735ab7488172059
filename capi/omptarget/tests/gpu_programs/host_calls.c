// The device runtime's own RPC client calls the host from the lanes of several warps. Afterwards the
// server's thread sleeps.
//
// A warp's byte strings have one length, since this client lets a lane with less to copy hand the
// port over early. `libc_output.c` has lengths that differ.
#include "../programs/check.h"
#include <dirent.h>

typedef unsigned long long Word;

#pragma omp begin declare target
Word __llvm_omp_host_call(void *function, void *data, size_t size);

static Word call_host(void *function, void *data, size_t size) {
#ifdef __NVPTX__
  return __llvm_omp_host_call(function, data, size);
#else
  return 0;
#endif
}
#pragma omp end declare target

#define LENGTH(thread) ((thread) / 32 * 28)

// The first byte says how many follow.
static Word add_up(void *data) {
  unsigned char *bytes = data;
  Word sum = 1ull << 40;
  for (int i = 1; i <= bytes[0]; i++) sum += i * bytes[i];
  return sum;
}

// How often the mailbox's thread has left the processor, or -1 if there is no such thread.
static long switches_of_server(void) {
  long found = -1;
  DIR *tasks = opendir("/proc/self/task");
  for (struct dirent *task; (task = readdir(tasks));) {
    char path[300], line[300];
    snprintf(path, sizeof path, "/proc/self/task/%s/status", task->d_name);
    FILE *status = fopen(path, "r");
    if (!status) continue;
    int is_server = fgets(line, sizeof line, status) && strstr(line, "offload-mailbox");
    while (is_server && fgets(line, sizeof line, status)) sscanf(line, "voluntary_ctxt_switches: %ld", &found);
    fclose(status);
  }
  closedir(tasks);
  return found;
}

int main(void) {
  enum { THREADS = 192 };
  Word results[THREADS];
  void *function = add_up;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(96) is_device_ptr(function) map(from : results)
  for (int thread = 0; thread < THREADS; thread++) {
    unsigned char bytes[THREADS + 1] = {LENGTH(thread)};
    for (int i = 1; i <= LENGTH(thread); i++) bytes[i] = thread;
    results[thread] = thread % 5 == 4 ? 0 : call_host(function, bytes, LENGTH(thread) + 1);
  }
  for (Word thread = 0; thread < THREADS; thread++)
    CHECK(results[thread] == (thread % 5 == 4 ? 0 : (1ull << 40) + thread * LENGTH(thread) * (LENGTH(thread) + 1) / 2));
  printf("%llx\n", results[138]);
  if (getenv("ON_LLVM")) return 0;

  // A thread that polled would wake at least every millisecond, and so never pass this.
  alarm(60);
  for (long before = -2, after = -3; before != after;) {
    before = switches_of_server();
    usleep(100000);
    after = switches_of_server();
    CHECK(after >= 0);
  }
}
