#include "buffers.glsl"
#define THREADS 128
#include "reduce.glsl"

layout(local_size_x = THREADS) in;
layout(push_constant) uniform Arguments { Source x; Target y; uint width; };

REDUCTION(block_max, float, max, tops)
REDUCTION(block_sum, float, ADD, sums)

void main() {
    uint first = gl_WorkGroupID.x * width + gl_LocalInvocationID.x, end = (gl_WorkGroupID.x + 1) * width;
    float top = uintBitsToFloat(0xff800000), sum = 0.0;
    for (uint i = first; i < end; i += THREADS) top = max(top, x.at[i]);
    top = block_max(top);
    for (uint i = first; i < end; i += THREADS) sum += EXP(x.at[i] - top);
    float scale = 1.0 / block_sum(sum);
    for (uint i = first; i < end; i += THREADS) y.at[i] = EXP(x.at[i] - top) * scale;
}
