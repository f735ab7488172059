// llvm-fails: a mapper drops `present`
// flags: -g
// exit: failure
// stderr: `b.count`
// stderr: must be present
struct bag {
  int count;
  int *items;
};
#pragma omp declare mapper(struct bag b) map(b.count, b.items[0 : b.count])

int main(void) {
  int store[3] = {0};
  struct bag only_its_pointee_is_mapped = {3, store};
#pragma omp target enter data map(to : store)
#pragma omp target update to(present : only_its_pointee_is_mapped)
}
