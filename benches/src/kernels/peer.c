// The kernels of workloads.rs, under OpenMP. Each takes its first input, its last input, its output
// and the launch's extent.
#include <omp.h>
#include <stddef.h>
#include <stdint.h>

#define FACTOR 0.5f
#define DIFFUSION 0.125f
#define SOFTENING 0.015625f
enum { BINS = 256, TILE = 16 };

#define KERNEL(name, Input, Output)                                                  \
  void name(const Input *restrict a, const Input *restrict b, Output *restrict out, \
            size_t width, size_t height)

// glibc's header names its vector functions only under -ffast-math.
#ifndef __clang__
#pragma omp declare simd notinbranch
#endif
__attribute__((const)) float expf(float);

void prepare(void) {
#ifdef KMP_VERSION_MAJOR
  // Its threads still spin from one region to the next, but not for 200 ms after the last.
  kmp_set_blocktime(5);
#endif
}

KERNEL(saxpy, float, float) {
#pragma omp parallel for simd
  for (size_t i = 0; i < width; i++)
    out[i] += FACTOR * a[i];
}

KERNEL(half_axpy, _Float16, _Float16) {
#pragma omp parallel for simd
  for (size_t i = 0; i < width; i++)
    out[i] = (_Float16)(FACTOR * (float)a[i] + (float)out[i]);
}

KERNEL(dot, float, float) {
  // Runs of this length keep the rounding error as small as that of our blocks.
  enum { RUN = 16384 };
  float total = 0;
#pragma omp parallel for reduction(+ : total)
  for (size_t first = 0; first < width; first += RUN) {
    size_t end = first + RUN < width ? first + RUN : width;
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = first; i < end; i++)
      sum += a[i] * b[i];
    total += sum;
  }
  *out = total;
}

KERNEL(histogram, uint32_t, uint32_t) {
#pragma omp parallel
  {
    uint32_t table[BINS] = {0};
#pragma omp for nowait
    for (size_t i = 0; i < width; i++) {
      uint32_t word = a[i];
      for (int byte = 0; byte < 4; byte++)
        table[word >> 8 * byte & 255]++;
    }
    for (int bin = 0; bin < BINS; bin++)
#pragma omp atomic
      out[bin] += table[bin];
  }
}

KERNEL(softmax, float, float) {
#pragma omp parallel for
  for (size_t row = 0; row < height; row++) {
    const float *restrict x = a + row * width;
    float *restrict y = out + row * width;
    float top = x[0], total = 0;
#pragma omp simd reduction(max : top)
    for (size_t i = 0; i < width; i++)
      top = x[i] > top ? x[i] : top;
#pragma omp simd reduction(+ : total)
    for (size_t i = 0; i < width; i++)
      total += expf(x[i] - top);
    float scale = 1 / total;
#pragma omp simd
    for (size_t i = 0; i < width; i++)
      y[i] = expf(x[i] - top) * scale;
  }
}

KERNEL(stencil, float, float) {
#pragma omp parallel for
  for (size_t y = 0; y < height; y++) {
    size_t first = y * width, last = first + width - 1;
    if (y == 0 || y == height - 1) {
      for (size_t i = first; i <= last; i++)
        out[i] = a[i];
      continue;
    }
    out[first] = a[first];
#pragma omp simd
    for (size_t i = first + 1; i < last; i++) {
      float around = a[i - 1] + a[i + 1] + a[i - width] + a[i + width];
      out[i] = a[i] + DIFFUSION * (around - 4 * a[i]);
    }
    out[last] = a[last];
  }
}

KERNEL(nbody, float, float) {
#pragma omp parallel for
  for (size_t body = 0; body < width; body++) {
    float own_x = a[4 * body], own_y = a[4 * body + 1], own_z = a[4 * body + 2];
    float pull_x = 0, pull_y = 0, pull_z = 0;
#pragma omp simd reduction(+ : pull_x, pull_y, pull_z)
    for (size_t other = 0; other < width; other++) {
      float x = a[4 * other] - own_x, y = a[4 * other + 1] - own_y, z = a[4 * other + 2] - own_z;
      float square = x * x + (y * y + (z * z + SOFTENING));
      float strength = a[4 * other + 3] / (square * __builtin_sqrtf(square));
      pull_x += x * strength;
      pull_y += y * strength;
      pull_z += z * strength;
    }
    out[3 * body] = pull_x;
    out[3 * body + 1] = pull_y;
    out[3 * body + 2] = pull_z;
  }
}

static inline void load_tile(float tile[restrict TILE][TILE], const float *restrict matrix,
                             size_t n, size_t left, size_t top) {
  if (left + TILE <= n && top + TILE <= n) {
    for (size_t y = 0; y < TILE; y++)
      __builtin_memcpy(tile[y], &matrix[(top + y) * n + left], sizeof tile[y]);
    return;
  }
  for (size_t y = 0; y < TILE; y++)
    for (size_t x = 0; x < TILE; x++)
      tile[y][x] = top + y < n && left + x < n ? matrix[(top + y) * n + left + x] : 0;
}

KERNEL(matmul, float, float) {
  size_t n = width;
#pragma omp parallel for collapse(2)
  for (size_t top = 0; top < n; top += TILE)
    for (size_t left = 0; left < n; left += TILE) {
      _Alignas(64) float sum[TILE][TILE] = {0}, of_a[TILE][TILE], of_b[TILE][TILE];
      for (size_t k = 0; k < n; k += TILE) {
        load_tile(of_a, a, n, k, top);
        load_tile(of_b, b, n, left, k);
        for (int y = 0; y < TILE; y++)
#pragma omp simd
          for (int x = 0; x < TILE; x++)
#pragma GCC unroll 16
            for (int i = 0; i < TILE; i++)
              sum[y][x] += of_a[y][i] * of_b[i][x];
      }
      for (size_t y = 0; y < TILE && top + y < n; y++)
        for (size_t x = 0; x < TILE && left + x < n; x++)
          out[(top + y) * n + left + x] = sum[y][x];
    }
}
