#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 8) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Arguments { uvec2 count; uint a; uvec2 b; uint table[80]; Words result; };

void main() {
    for (uint i = gl_GlobalInvocationID.x; i < min(count.x, 80); i += gl_NumWorkGroups.x * 8)
        result.at[i] = a + b.y + table[i];
}
