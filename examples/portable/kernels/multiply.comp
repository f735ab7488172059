#version 450
#extension GL_GOOGLE_include_directive : require
#include "twin.glsl"
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Arguments { Floats values; Words columns; Floats x; Floats y; uvec2 rows; };

void main() {
    FOR_ITEMS(row, rows) {
        float sum = 0;
        for (uint i = row * 7; i < row * 7 + 7; i++)
            sum += values.at[i] * x.at[columns.at[i] < rows.x ? columns.at[i] : 0];
        y.at[row] = sum;
    }
}
