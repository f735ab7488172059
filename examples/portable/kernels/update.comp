#version 450
#extension GL_GOOGLE_include_directive : require
#include "twin.glsl"
layout(push_constant) uniform Arguments { Floats x; Floats y; float a; float b; uvec2 count; };

void main() {
    FOR_ITEMS(i, count) y.at[i] = a * x.at[i] + b * y.at[i];
}
