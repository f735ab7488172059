#version 450
#extension GL_GOOGLE_include_directive : require
#include "buffers.glsl"
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 16, local_size_y = 16) in;
layout(push_constant) uniform Arguments { Source a; Source b; Target c; uint n; };

shared float a_tile[16][16], b_tile[16][16];

void main() {
    uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
    uint column = gl_GlobalInvocationID.x, row = gl_GlobalInvocationID.y;
    float sum = 0.0;
    for (uint k = 0; k < n; k += 16) {
        a_tile[y][x] = row < n && k + x < n ? a.at[row * n + k + x] : 0.0;
        b_tile[y][x] = k + y < n && column < n ? b.at[(k + y) * n + column] : 0.0;
        barrier();
        [[unroll]] for (uint i = 0; i < 16; i++) sum = fma(a_tile[y][i], b_tile[i][x], sum);
        barrier();
    }
    if (row < n && column < n) c.at[row * n + column] = sum;
}
