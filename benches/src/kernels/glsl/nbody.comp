#version 450
#extension GL_GOOGLE_include_directive : require
#include "buffers.glsl"
#define THREADS 64
#include "reduce.glsl"

layout(local_size_x = THREADS) in;
layout(buffer_reference, buffer_reference_align = 16) restrict readonly buffer Bodies { vec4 at[]; };
layout(push_constant) uniform Arguments { Bodies bodies; Target accelerations; uint n; float softening; };

REDUCTION(block_sum, vec3, ADD, sums)

void main() {
    uint lane = gl_LocalInvocationID.x;
    vec3 own = bodies.at[gl_WorkGroupID.x].xyz, sum = vec3(0.0);
    for (uint i = lane; i < n; i += THREADS) {
        vec4 other = bodies.at[i];
        vec3 apart = other.xyz - own;
        float square = dot(apart, apart) + softening;
        sum += apart * (other.w / (square * sqrt(square)));
    }
    sum = block_sum(sum);
    if (lane < 3) accelerations.at[3 * gl_WorkGroupID.x + lane] = sum[lane];
}
