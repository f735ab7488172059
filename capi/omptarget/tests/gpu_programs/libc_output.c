// The C library's calls that print, from every lane of a warp, and in both layouts of arguments.
// stderr: to the error stream
// stderr: 7 too
#include "../rpc/client.h"

int main(void) {
  int results[32];
  printf("the host is first\n");
#pragma omp target parallel num_threads(32) map(from : results)
  {
    int lane = omp_get_thread_num();
    const char *volatile words[3];
    words[0] = "", words[1] = "short";
    words[2] = "a string that is too long for the first packet, and even for the one that follows it, so that the "
               "other lanes have to wait for it";
    struct { int number; const char *first; double real; char letter; const char *second; } aligned = {
        -lane, words[lane % 3], lane / 8.0, 'a' + lane % 26, words[lane % 2]};
    results[lane] = print(PRINT_TO_OUTPUT, 0, lane % 4 ? "%3d|%s|%.3e|%c|%-6s|100%%\n" : "%x\n", &aligned);
    struct __attribute__((packed)) { int width; long wide; const char *text; } packed = {lane % 5, -1L << lane, "end"};
    if (lane % 11 == 0) print(PACKED_TO_OUTPUT, 0, "%0*ld %.2s\n", &packed);
  }
  CHECK(results[0] == 2 && results[1] == 34);
  for (int lane = 0; lane < 32; lane++) printf("%d ", results[lane]);

  Word counts[3];
#pragma omp target map(from : counts)
  {
    int seven = 7;
    tell(NO_OP, 0);
    counts[0] = write_bytes(WRITE_TO_OUTPUT, 0, "plain ", 6);
    counts[1] = write_bytes(WRITE_LINE, 0, "line", 4);
    counts[2] = write_bytes(WRITE_TO_ERROR, 0, "to the error stream\n", 20);
    print(PRINT_TO_ERROR, 0, "%d too\n", &seven);
  }
  CHECK(counts[0] == 6 && counts[1] == 5 && counts[2] == 20);
}
