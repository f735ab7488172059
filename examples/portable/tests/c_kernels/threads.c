/* Kernels that depend on how threads are grouped. */

static uint64_t volume(void) { return offload_threads_x() * offload_threads_y() * offload_threads_z(); }

/* This thread's number in the grid, with x varying fastest, and threads faster than blocks. */
static uint64_t number(void) {
    uint64_t block = (offload_block_z() * offload_blocks_y() + offload_block_y()) * offload_blocks_x() + offload_block_x();
    return block * volume() +
           (offload_thread_z() * offload_threads_y() + offload_thread_y()) * offload_threads_x() + offload_thread_x();
}

CASE(places) {
    OFFLOAD_GLOBAL uint64_t *own = out + 12 * number();
    own[0] = offload_thread_x(), own[1] = offload_thread_y(), own[2] = offload_thread_z();
    own[3] = offload_block_x(), own[4] = offload_block_y(), own[5] = offload_block_z();
    own[6] = offload_threads_x(), own[7] = offload_threads_y(), own[8] = offload_threads_z();
    own[9] = offload_blocks_x(), own[10] = offload_blocks_y(), own[11] = offload_blocks_z();
}

CASE(shuffles) {
    OFFLOAD_GLOBAL uint64_t *own = out + 8 * number();
    uint64_t value = in[number()];
    own[0] = offload_lane();
    own[1] = offload_lanes();
    own[2] = offload_shuffle(value, offload_lanes() - 1 - offload_lane());
    own[3] = offload_shuffle_down((uint32_t)value, 3);
    own[4] = offload_shuffle_up((uint8_t)value, 17);
    own[5] = (uint64_t)offload_shuffle_xor((float)(uint16_t)value, 5);
    own[6] = (uint64_t)offload_shuffle((double)(value >> 12), 0);
    own[7] = offload_shuffle(value, 5000);
}

CASE(sums) {
    OFFLOAD_GLOBAL uint64_t *own = out + 5 * number();
    uint64_t value = in[number()];
    own[0] = offload_block_sum(value);
    /* It uses the same block memory as the first, with no other barrier in between. */
    own[4] = offload_block_sum(~value);
    own[1] = (uint64_t)offload_block_sum((int8_t)value);
    own[2] = (uint64_t)offload_block_sum((float)(uint8_t)value);
    own[3] = (uint64_t)offload_block_sum((double)(uint32_t)value);
}

CASE(atomics) {
    OFFLOAD_BLOCK_ARRAY(uint32_t, in_block, 1);
    if (offload_thread() == 0) in_block[0] = 0;
    offload_barrier();
    OFFLOAD_FOR_ITEMS(i, count) {
        offload_block_add(&in_block[0], 1);
        offload_atomic_add(&out[1], in[i]);
        offload_atomic_max(&out[2], in[i]);
        offload_atomic_min((OFFLOAD_GLOBAL int64_t *)&out[3], (int64_t)in[i]);
        offload_atomic_add((OFFLOAD_GLOBAL float *)&out[4], 0.5f);
        offload_atomic_max((OFFLOAD_GLOBAL float *)&out[5], (float)(uint16_t)in[i]);
        if (offload_atomic_compare_exchange(&out[6], 0, 1) == 0) offload_atomic_add(&out[7], 1);
        if (offload_atomic_exchange(&out[8], 1) == 0) offload_atomic_add(&out[7], 1);
    }
    offload_barrier();
    if (offload_thread() == 0) offload_atomic_add(&out[0], in_block[0]);
}

/* Each result is of one operation, so that it has one right answer. */
CASE(halves) {
    OFFLOAD_FOR_ITEMS(i, count) {
        _Float16 x = AS(_Float16, uint16_t, in[i]), y = AS(_Float16, uint16_t, in[i] >> 16);
        _Float16 results[4] = {x + y, x * y, (_Float16)AS(float, uint32_t, in[i] >> 32), x < y ? x : -y};
        for (int k = 0; k < 4; k++)
            out[4 * i + k] = results[k] != results[k] ? 1 << 16 : AS(uint16_t, _Float16, results[k]);
    }
}
