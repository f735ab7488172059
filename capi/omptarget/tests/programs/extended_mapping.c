// flags: -g
// exit: failure
// stderr: half_mapped
int half_mapped[16];

int main(void) {
#pragma omp target enter data map(to : half_mapped[0 : 8])
#pragma omp target enter data map(to : half_mapped[4 : 8])
}
