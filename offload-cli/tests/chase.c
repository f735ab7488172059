/* Follows a stored pointer, and uses a global. Each block of the grid takes some of the items. */
#include <offload_host.h>

uint32_t bias = 1;
const uint32_t constant = 7;

void chase(const offload_block_range *range, const void *arguments) {
    const struct { uint32_t factor, **table; uint64_t count; } *given = arguments;
    uint64_t item, end;
    for (offload_items(range, given->count, &item, &end); item < end; item++)
        (*given->table)[item] = (*given->table)[item] * given->factor + bias + range->block_memory_bytes;
}

/* It takes the address of each argument, as a region of LLVM 23's does. */
void add_to(void **arguments) { **(uint64_t **)arguments[0] += *(uint64_t *)arguments[1]; }
