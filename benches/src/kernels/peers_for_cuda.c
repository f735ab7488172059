/* The kernels of workloads.rs as a CUDA programmer would write them: no bounds checks, grids of two
 * axes, and 32-bit indices within a block. Sums are made in the same order as there. */
#include <offload_kernel.h>

#define IN(type) const OFFLOAD_GLOBAL type *restrict
#define OUT(type) OFFLOAD_GLOBAL type *restrict
#define FMA __builtin_fmaf

enum { THREADS = 128, BINS = 256, BODY_THREADS = 64, TILE = 16 };

OFFLOAD_INLINE uint64_t item(void) { return (uint64_t)offload_block() * THREADS + offload_thread(); }

/* The length of this block's run of items. */
OFFLOAD_INLINE uint32_t run(uint64_t count, uint32_t share) {
    uint64_t left = count - (uint64_t)offload_block() * share;
    return left < share ? left : share;
}

/* Combines `lanes` cells that have just been written, four at a time. */
#define FOLD(cells, lanes, combine) __extension__({ \
    uint32_t left = lanes, own = offload_thread(); \
    _Pragma("unroll") for (; left > 4; left /= 4) { \
        uint32_t apart = left / 4; \
        offload_barrier(); \
        if (own < apart) \
            cells[own] = combine(combine(cells[own], cells[own + 2 * apart]), \
                                 combine(cells[own + apart], cells[own + 3 * apart])); \
    } \
    offload_barrier(); \
    left == 2 ? combine(cells[0], cells[1]) \
              : combine(combine(cells[0], cells[2]), combine(cells[1], cells[3])); })

OFFLOAD_KERNEL(saxpy, (IN(float), x), (OUT(float), y), (uint64_t, count), (float, a)) {
    if (item() < count) y[item()] = FMA(a, x[item()], y[item()]);
}

OFFLOAD_KERNEL(half_axpy, (IN(_Float16), x), (OUT(_Float16), y), (uint64_t, count), (float, a)) {
    if (item() < count) y[item()] = (_Float16)FMA(a, x[item()], y[item()]);
}

/* `scratch` holds a count of the blocks that have ended, and then each one's part. */
OFFLOAD_KERNEL(dot, (IN(float), x), (IN(float), y), (OUT(float), total), (uint64_t, count),
               (OFFLOAD_GLOBAL uint32_t *, scratch), (uint32_t, share)) {
    OFFLOAD_BLOCK_ARRAY(float, own_parts, THREADS);
    OFFLOAD_BLOCK_ARRAY(float, all_parts, THREADS);
    OFFLOAD_BLOCK_ARRAY(uint32_t, ended, 1);
    volatile OFFLOAD_GLOBAL float *parts = (OFFLOAD_GLOBAL float *)scratch + 1;
    uint64_t first = (uint64_t)offload_block() * share;
    float sum = 0;
    x += first, y += first;
    for (uint32_t i = offload_thread(), end = run(count, share); i < end; i += THREADS)
        sum = FMA(x[i], y[i], sum);
    own_parts[offload_thread()] = sum;
    sum = FOLD(own_parts, THREADS, OFFLOAD_ADD);
    if (offload_thread() == 0) {
        parts[offload_block()] = sum;
        OFFLOAD_FENCE_();
        ended[0] = offload_atomic_add(scratch, 1) + 1;
        OFFLOAD_FENCE_();
    }
    offload_barrier();
    if (ended[0] < offload_blocks()) return;
    sum = 0;
    for (uint32_t block = offload_thread(); block < offload_blocks(); block += THREADS) sum += parts[block];
    all_parts[offload_thread()] = sum;
    sum = FOLD(all_parts, THREADS, OFFLOAD_ADD);
    if (offload_thread() == 0) *total = sum, offload_atomic_exchange(scratch, 0);
}

OFFLOAD_KERNEL(histogram, (IN(uint32_t), words), (OUT(uint32_t), bins), (uint64_t, count),
               (uint32_t, share)) {
    OFFLOAD_BLOCK_ARRAY(uint32_t, table, BINS);
    for (uint32_t first = 0; first < BINS; first += THREADS) table[first + offload_thread()] = 0;
    offload_barrier();
    words += (uint64_t)offload_block() * share;
    for (uint32_t i = offload_thread(), end = run(count, share); i < end; i += THREADS) {
        uint32_t word = words[i];
        for (int byte = 0; byte < 4; byte++) offload_block_add(&table[word >> 8 * byte & 255], 1);
    }
    offload_barrier();
    for (uint32_t first = 0; first < BINS; first += THREADS)
        offload_atomic_add(&bins[first + offload_thread()], table[first + offload_thread()]);
}

/* The kernel language's own, which takes fewer instructions than libclc's. */
OFFLOAD_INLINE float exponential(float x) {
    const float rounder = 0x1.8p23f + 127;
    const float terms[] = {1.4106305e-3f, 8.335698e-3f, 0.04166117f, 0.1666662f, 0.50000036f, 1, 1};
    x = x < -110 ? -110 : x;
    float sum = __builtin_fminf(FMA(x, 0.72134752f, rounder), rounder + 70), n = sum - rounder;
    float r = FMA(n, -2.8572136e-6f, FMA(n, -1.3862915f, x)), p = 1.9679859e-4f;
    for (int at = 0; at < 7; at++) p = FMA(p, r, terms[at]);
    union { float value; uint32_t bits; } scale = {sum};
    scale.bits <<= 23;
    return p * scale.value * scale.value;
}

OFFLOAD_KERNEL(softmax, (IN(float), x), (OUT(float), y), (uint32_t, width)) {
    OFFLOAD_BLOCK_ARRAY(float, tops, THREADS);
    OFFLOAD_BLOCK_ARRAY(float, sums, THREADS);
    uint64_t first = (uint64_t)offload_block() * width;
    float top = -__builtin_inff(), sum = 0;
    x += first, y += first;
    for (uint32_t i = offload_thread(); i < width; i += THREADS) top = __builtin_fmaxf(top, x[i]);
    tops[offload_thread()] = top;
    top = FOLD(tops, THREADS, __builtin_fmaxf);
    for (uint32_t i = offload_thread(); i < width; i += THREADS) sum += exponential(x[i] - top);
    sums[offload_thread()] = sum;
    float scale = 1 / FOLD(sums, THREADS, OFFLOAD_ADD);
    for (uint32_t i = offload_thread(); i < width; i += THREADS) y[i] = exponential(x[i] - top) * scale;
}

OFFLOAD_KERNEL(stencil, (IN(float), old), (OUT(float), new), (uint32_t, width), (uint32_t, height),
               (float, diffusion)) {
    uint32_t x = offload_block_x() * THREADS + offload_thread(), y = offload_block_y();
    if (x >= width) return;
    uint64_t i = (uint64_t)y * width + x;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1) {
        new[i] = old[i];
    } else {
        float around = old[i - 1] + old[i + 1] + old[i - width] + old[i + width];
        new[i] = FMA(diffusion, FMA(old[i], -4, around), old[i]);
    }
}

typedef struct { float x, y, z, mass; } Body;

OFFLOAD_KERNEL(nbody, (IN(Body), bodies), (OUT(float), accelerations), (uint32_t, count),
               (float, softening)) {
    OFFLOAD_BLOCK_ARRAY(float, xs, BODY_THREADS);
    OFFLOAD_BLOCK_ARRAY(float, ys, BODY_THREADS);
    OFFLOAD_BLOCK_ARRAY(float, zs, BODY_THREADS);
    Body own = bodies[offload_block()];
    float sum[3] = {};
    for (uint32_t at = offload_thread(); at < count; at += BODY_THREADS) {
        Body other = bodies[at];
        float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
        float square = FMA(x, x, FMA(y, y, FMA(z, z, softening)));
        float strength = other.mass / (square * __builtin_sqrtf(square));
        sum[0] += x * strength, sum[1] += y * strength, sum[2] += z * strength;
    }
    uint32_t lane = offload_thread();
    xs[lane] = sum[0], ys[lane] = sum[1], zs[lane] = sum[2];
#define FOUR(cells, apart) \
    ((cells[lane] + cells[lane + 2 * apart]) + (cells[lane + apart] + cells[lane + 3 * apart]))
#pragma unroll
    for (uint32_t apart = BODY_THREADS / 4; apart > 1; apart /= 4) {
        offload_barrier();
        if (lane < apart) xs[lane] = FOUR(xs, apart), ys[lane] = FOUR(ys, apart), zs[lane] = FOUR(zs, apart);
    }
    offload_barrier();
    accelerations += 3ull * offload_block();
    if (lane == 0) accelerations[0] = FOUR(xs, 1), accelerations[1] = FOUR(ys, 1), accelerations[2] = FOUR(zs, 1);
}

OFFLOAD_KERNEL(matmul, (IN(float), a), (IN(float), b), (OUT(float), c), (uint32_t, n)) {
    OFFLOAD_BLOCK_ARRAY(float, of_a, TILE * TILE) __attribute__((aligned(16)));
    OFFLOAD_BLOCK_ARRAY(float, of_b, TILE * TILE) __attribute__((aligned(16)));
    uint32_t x = offload_thread_x(), y = offload_thread_y();
    uint32_t column = offload_block_x() * TILE + x, row = offload_block_y() * TILE + y;
    float sum = 0;
    for (uint32_t k = 0; k < n; k += TILE) {
        of_a[y * TILE + x] = row < n && k + x < n ? a[(uint64_t)row * n + k + x] : 0;
        of_b[y * TILE + x] = k + y < n && column < n ? b[(uint64_t)(k + y) * n + column] : 0;
        offload_barrier();
        for (int i = 0; i < TILE; i++) sum = FMA(of_a[y * TILE + i], of_b[i * TILE + x], sum);
        offload_barrier();
    }
    if (row < n && column < n) c[(uint64_t)row * n + column] = sum;
}
