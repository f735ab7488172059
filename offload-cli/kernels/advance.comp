// The twin of advance.c for Vulkan.
#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 128) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Arguments { Words words; uvec2 count; };

void main() {
    for (uint i = gl_GlobalInvocationID.x; i < count.x; i += gl_NumWorkGroups.x * 128)
        words.at[i] = 3 * words.at[i] + 1;
}
