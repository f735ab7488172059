#version 450
#extension GL_GOOGLE_include_directive : require
#include "buffers.glsl"
#define THREADS 128
#include "reduce.glsl"

layout(local_size_x = THREADS) in;
layout(buffer_reference, buffer_reference_align = 4) coherent buffer Parts { uint ended; float at[]; };
layout(push_constant) uniform Arguments { Source x; Source y; Target total; Parts parts; uint n; uint share; };

REDUCTION(sum_of_items, float, ADD, items)
REDUCTION(sum_of_blocks, float, ADD, blocks)
shared uint ended_before;

// The block that ends last adds up the parts of all.
void main() {
    uint lane = gl_LocalInvocationID.x, first = gl_WorkGroupID.x * share, end = min(first + share, n);
    float sum = 0.0;
    for (uint i = first + lane; i < end; i += THREADS) sum += x.at[i] * y.at[i];
    sum = sum_of_items(sum);
    if (lane == 0) {
        parts.at[gl_WorkGroupID.x] = sum;
        memoryBarrierBuffer();
        ended_before = atomicAdd(parts.ended, 1);
        memoryBarrierBuffer();
    }
    barrier();
    if (ended_before + 1 == gl_NumWorkGroups.x) {
        sum = 0.0;
        for (uint i = lane; i < gl_NumWorkGroups.x; i += THREADS) sum += parts.at[i];
        sum = sum_of_blocks(sum);
        if (lane == 0) {
            total.at[0] = sum;
            parts.ended = 0;
        }
    }
}
