// flags: -g
// exit: failure
// stderr: never_mapped
// stderr: present_unmapped.c
int main(void) {
  int never_mapped[4] = {0};
#pragma omp target map(present, tofrom : never_mapped)
  never_mapped[0] = 1;
}
