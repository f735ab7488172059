#version 450
#extension GL_GOOGLE_include_directive : require
#include "buffers.glsl"

layout(local_size_x = 128) in;
layout(buffer_reference, buffer_reference_align = 4) restrict buffer Words { uint at[]; };
layout(push_constant) uniform Arguments { Words words; Words bins; uint n; uint share; };

shared uint table[256];

void main() {
    uint lane = gl_LocalInvocationID.x, first = gl_WorkGroupID.x * share, end = min(first + share, n);
    table[lane] = 0;
    table[lane + 128] = 0;
    barrier();
    for (uint i = first + lane; i < end; i += 128) {
        uint word = words.at[i];
        atomicAdd(table[word & 255], 1);
        atomicAdd(table[word >> 8 & 255], 1);
        atomicAdd(table[word >> 16 & 255], 1);
        atomicAdd(table[word >> 24], 1);
    }
    barrier();
    atomicAdd(bins.at[lane], table[lane]);
    atomicAdd(bins.at[lane + 128], table[lane + 128]);
}
