#version 450
#extension GL_EXT_buffer_reference : require
// A padded matrix argument, and a kibibyte of block memory for each thread.
layout(local_size_x_id = 0) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(push_constant) uniform Arguments { mat3 matrix; Floats result; uvec2 count; };
shared float block_memory[gl_WorkGroupSize.x * 256];

void main() {
    block_memory[gl_LocalInvocationID.x * 256] = matrix[2][1];
    if (gl_GlobalInvocationID.x < min(count.x, 1)) result.at[0] = block_memory[0];
}
