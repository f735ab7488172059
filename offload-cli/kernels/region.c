/* The OpenMP region of `offloadctl check`, for a CPU device. `cargo xtask kernels` compiles it. */
#include <stdint.h>

void advance(uint32_t *words, uint64_t count) {
    for (uint64_t i = 0; i < count; i++) words[i] = 3 * words[i] + 1;
}
