// The kernel for Vulkan. `cargo xtask kernels` compiles it to the .spv file beside it.
#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 128) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Arguments { Words words; Words bins; uvec2 count; };
shared uint table[256];

void main() {
    for (uint bin = gl_LocalInvocationID.x; bin < 256; bin += 128) table[bin] = 0;
    barrier();
    for (uint i = gl_GlobalInvocationID.x; i < count.x; i += gl_NumWorkGroups.x * 128) {
        uint word = words.at[i];
        for (int shift = 0; shift < 32; shift += 8) atomicAdd(table[word >> shift & 255], 1);
    }
    barrier();
    for (uint bin = gl_LocalInvocationID.x; bin < 256; bin += 128)
        if (table[bin] != 0) atomicAdd(bins.at[bin], table[bin]);
}
