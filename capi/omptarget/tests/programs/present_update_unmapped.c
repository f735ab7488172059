// flags: -g
// exit: failure
// stderr: present_update_unmapped.c
int never_mapped[4];

int main(void) {
#pragma omp target update from(present : never_mapped)
}
