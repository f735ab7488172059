// The kernels of workloads.rs in OpenCL C, with the same blocks and the same steps. Each takes its
// first input, its last input, its output and the launch's extent.
#define FACTOR 0.5f
#define DIFFUSION 0.125f
#define SOFTENING 0.015625f
#define BINS 256
#define TILE 16
#define THREADS 128
#define BODY_THREADS 64

#define KERNEL(name, Input, Output)                                                 \
  kernel void name(global const Input *restrict a, global const Input *restrict b, \
                   global Output *restrict out, ulong width, ulong height)

#define ADD(x, y) ((x) + (y))

// Combines each thread's `value` in halves, and gives all of them the result.
#define REDUCE(value, lanes, count, combine)                    \
  barrier(CLK_LOCAL_MEM_FENCE);                                 \
  lanes[lane] = value;                                          \
  barrier(CLK_LOCAL_MEM_FENCE);                                 \
  _Pragma("unroll") for (size_t n = count / 2; n > 0; n /= 2) { \
    if (lane < n)                                               \
      lanes[lane] = combine(lanes[lane], lanes[lane + n]);      \
    barrier(CLK_LOCAL_MEM_FENCE);                               \
  }                                                             \
  value = lanes[0]

// PoCL vectorises across the threads of a loop that they all take together, and a barrier shows it
// that they do. So these kernels need a whole number of rounds.
#define ROUNDS(i, first, end, count)                                              \
  for (size_t round = first, i; i = round + lane, round < end;                    \
       round += count, barrier(CLK_LOCAL_MEM_FENCE))

KERNEL(saxpy, float, float) {
  size_t i = get_global_id(0);
  out[i] = fma(FACTOR, a[i], out[i]);
}

KERNEL(half_axpy, half, half) {
  size_t i = get_global_id(0);
  vstore_half(fma(FACTOR, vload_half(i, a), vload_half(i, out)), i, out);
}

// `dot` is a function of the language. The output starts as zero.
KERNEL(dot_product, float, float) {
  local float lanes[THREADS];
  size_t lane = get_local_id(0), share = width / get_num_groups(0), first = get_group_id(0) * share;
  float sum = 0;
  ROUNDS(i, first, first + share, THREADS) sum += a[i] * b[i];
  REDUCE(sum, lanes, THREADS, ADD);
  if (lane == 0) {
    uint seen = 0, expected;
    do {
      expected = seen;
      seen = atomic_cmpxchg((global uint *)out, expected, as_uint(as_float(expected) + sum));
    } while (seen != expected);
  }
}

KERNEL(histogram, uint, uint) {
  local uint table[BINS];
  size_t lane = get_local_id(0), share = width / get_num_groups(0), first = get_group_id(0) * share;
  ROUNDS(bin, 0, BINS, THREADS) table[bin] = 0;
  ROUNDS(i, first, first + share, THREADS) {
    uint word = a[i];
    for (int byte = 0; byte < 4; byte++)
      atomic_inc(&table[word >> 8 * byte & 255]);
  }
  ROUNDS(bin, 0, BINS, THREADS) atomic_add(&out[bin], table[bin]);
}

KERNEL(softmax, float, float) {
  local float lanes[THREADS];
  size_t lane = get_local_id(0), first = get_group_id(0) * width;
  float top = -INFINITY, total = 0;
  ROUNDS(i, first, first + width, THREADS) top = fmax(top, a[i]);
  REDUCE(top, lanes, THREADS, fmax);
  ROUNDS(i, first, first + width, THREADS) total += exp(a[i] - top);
  REDUCE(total, lanes, THREADS, ADD);
  float scale = 1 / total;
  ROUNDS(i, first, first + width, THREADS) out[i] = exp(a[i] - top) * scale;
}

KERNEL(stencil, float, float) {
  size_t x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x == 0 || y == 0 || x == width - 1 || y == height - 1) {
    out[i] = a[i];
  } else {
    float around = a[i - 1] + a[i + 1] + a[i - width] + a[i + width];
    out[i] = a[i] + DIFFUSION * (around - 4 * a[i]);
  }
}

KERNEL(nbody, float, float) {
  local float lanes[BODY_THREADS];
  size_t lane = get_local_id(0), body = get_group_id(0);
  float pull_x = 0, pull_y = 0, pull_z = 0;
  ROUNDS(other, 0, width, BODY_THREADS) {
    float x = a[4 * other] - a[4 * body];
    float y = a[4 * other + 1] - a[4 * body + 1];
    float z = a[4 * other + 2] - a[4 * body + 2];
    float square = x * x + (y * y + (z * z + SOFTENING));
    float strength = a[4 * other + 3] / (square * sqrt(square));
    pull_x += x * strength;
    pull_y += y * strength;
    pull_z += z * strength;
  }
  REDUCE(pull_x, lanes, BODY_THREADS, ADD);
  REDUCE(pull_y, lanes, BODY_THREADS, ADD);
  REDUCE(pull_z, lanes, BODY_THREADS, ADD);
  if (lane == 0)
    vstore3((float3)(pull_x, pull_y, pull_z), body, out);
}

KERNEL(matmul, float, float) {
  local float of_a[TILE][TILE], of_b[TILE][TILE];
  size_t n = width, x = get_local_id(0), y = get_local_id(1);
  size_t column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (size_t k = 0; k < n; k += TILE) {
    of_a[y][x] = row < n && k + x < n ? a[row * n + k + x] : 0;
    of_b[y][x] = k + y < n && column < n ? b[(k + y) * n + column] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int i = 0; i < TILE; i++)
      sum = fma(of_a[y][i], of_b[i][x], sum);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (row < n && column < n)
    out[row * n + column] = sum;
}
