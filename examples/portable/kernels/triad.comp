#version 450
#extension GL_GOOGLE_include_directive : require
#include "twin.glsl"
layout(push_constant) uniform Arguments { Floats x; Floats y; Floats z; float a; uvec2 count; };

void main() {
    FOR_ITEMS(i, count) z.at[i] = x.at[i] + a * y.at[i];
}
