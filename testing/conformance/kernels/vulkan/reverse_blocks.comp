#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 64) in;
layout(constant_id = 3) const uint block_memory_words = 1;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Arguments { Words data; uvec2 count; };
shared uint block_memory[block_memory_words];

void main() {
    bool whole = gl_WorkGroupID.x < count.x / 64;
    if (whole) block_memory[gl_LocalInvocationID.x] = data.at[gl_GlobalInvocationID.x];
    barrier();
    if (whole) data.at[gl_GlobalInvocationID.x] = block_memory[63 - gl_LocalInvocationID.x];
}
