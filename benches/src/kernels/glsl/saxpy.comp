#version 450
#extension GL_GOOGLE_include_directive : require
#include "buffers.glsl"

layout(local_size_x = 128) in;
layout(push_constant) uniform Arguments { Source x; Target y; uint n; float a; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < n) y.at[i] = fma(a, x.at[i], y.at[i]);
}
