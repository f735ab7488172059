/* The CPU build of the kernels that strictness.rs declares in PTX. */
#include <stdint.h>

uint32_t counter = 41;

void store(const void *range, const void *arguments) {
    const struct { uint32_t value, *out; } *in = arguments;
    (void)range;
    *in->out = in->value + counter++;
}
