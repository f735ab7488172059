/* The steps of a conjugate-gradient solve. */
#include <offload_kernel.h>

#define IN const OFFLOAD_GLOBAL float *
#define OUT OFFLOAD_GLOBAL float *

/* y = A x, for a matrix with seven entries a row. The clamp keeps any column in bounds. */
OFFLOAD_KERNEL(multiply, (IN, values), (const OFFLOAD_GLOBAL uint32_t *, columns), (IN, x), (OUT, y),
               (uint64_t, rows)) {
    OFFLOAD_FOR_ITEMS(row, rows) {
        float sum = 0;
        for (uint64_t at = row * 7; at < row * 7 + 7; at++)
            sum += values[at] * x[columns[at] < rows ? columns[at] : 0];
        y[row] = sum;
    }
}

OFFLOAD_REDUCTION(sum_floats, float, 0, OFFLOAD_ADD)

OFFLOAD_KERNEL(dot, (offload_environment, environment), (IN, x), (IN, y), (OUT, result), (uint64_t, count)) {
    float sum = 0;
    OFFLOAD_FOR_ITEMS(i, count) sum += x[i] * y[i];
    sum_floats(environment, sum, result);
}

/* z = x + a y */
OFFLOAD_KERNEL(triad, (IN, x), (IN, y), (OUT, z), (float, a), (uint64_t, count)) {
    OFFLOAD_FOR_ITEMS(i, count) z[i] = x[i] + a * y[i];
}

/* y = a x + b y */
OFFLOAD_KERNEL(update, (IN, x), (OUT, y), (float, a), (float, b), (uint64_t, count)) {
    OFFLOAD_FOR_ITEMS(i, count) y[i] = a * x[i] + b * y[i];
}
