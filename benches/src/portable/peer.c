/* The loops of examples/portable/kernels/solver.c, under OpenMP. Vectors are updated in place. */
#include <stdint.h>

void triad(const float *x, const float *y, float *z, float a, uint64_t count) {
#pragma omp parallel for
    for (uint64_t i = 0; i < count; i++) z[i] = x[i] + a * y[i];
}

static float dot(const float *x, const float *y, uint64_t count) {
    float sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (uint64_t i = 0; i < count; i++) sum += x[i] * y[i];
    return sum;
}

static void multiply(const float *values, const uint32_t *columns, const float *x, float *y, uint64_t rows) {
#pragma omp parallel for
    for (uint64_t row = 0; row < rows; row++) {
        float sum = 0;
        for (uint64_t at = row * 7; at < row * 7 + 7; at++)
            sum += values[at] * x[columns[at] < rows ? columns[at] : 0];
        y[row] = sum;
    }
}

/* `work` has room for four vectors, of which the first becomes the solution. */
void solve(const float *values, const uint32_t *columns, const float *b, float *work, uint64_t rows,
           uint64_t iterations) {
    float *x = work, *residual = x + rows, *direction = residual + rows, *product = direction + rows;
    triad(b, b, x, -1, rows);
    triad(b, b, residual, 0, rows);
    triad(b, b, direction, 0, rows);
    float square = dot(b, b, rows);
    while (iterations-- > 0) {
        multiply(values, columns, direction, product, rows);
        float step = square / dot(direction, product, rows), earlier = square;
        triad(x, direction, x, step, rows);
        triad(residual, product, residual, -step, rows);
        square = dot(residual, residual, rows);
        triad(residual, direction, direction, square / earlier, rows);
    }
}

void half_axpy(float a, const _Float16 *x, _Float16 *y, uint64_t count) {
#pragma omp parallel for
    for (uint64_t i = 0; i < count; i++) y[i] = (_Float16)(a * x[i] + y[i]);
}
