#version 450
#extension GL_GOOGLE_include_directive : require
#include "buffers.glsl"

layout(local_size_x = 128) in;
layout(push_constant) uniform Arguments { Source old; Target new; uint width; uint height; float diffusion; };

void main() {
    uint x = gl_GlobalInvocationID.x, y = gl_WorkGroupID.y, i = y * width + x;
    if (x >= width) return;
    float value = old.at[i];
    if (x != 0 && y != 0 && x != width - 1 && y != height - 1) {
        float around = old.at[i - 1] + old.at[i + 1] + old.at[i - width] + old.at[i + width];
        value = fma(diffusion, fma(value, -4.0, around), value);
    }
    new.at[i] = value;
}
