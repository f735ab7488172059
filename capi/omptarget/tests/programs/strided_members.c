// exit: failure
// stderr: directive of its own
// not-clang-21: it drops the steps, so there is nothing to refuse
// llvm-fails: it copies other bytes
struct { int a[8], b[8]; } both;

int main(void) {
#pragma omp target enter data map(to : both)
#pragma omp target update from(both.a[0 : 2 : 2], both.b[0 : 4 : 2])
}
