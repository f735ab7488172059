#version 450
#extension GL_GOOGLE_include_directive : require
#include "buffers.glsl"
#extension GL_EXT_shader_16bit_storage : require

layout(local_size_x = 128) in;
layout(buffer_reference, buffer_reference_align = 2) restrict buffer Halves { float16_t at[]; };
layout(push_constant) uniform Arguments { Halves x; Halves y; uint n; float a; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < n) y.at[i] = float16_t(fma(a, float(x.at[i]), float(y.at[i])));
}
