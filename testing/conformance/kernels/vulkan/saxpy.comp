#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x_id = 0) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(push_constant) uniform Arguments { float a; Floats x; Floats y; uvec2 count; };

void main() {
    for (uint i = gl_GlobalInvocationID.x; i < count.x; i += gl_NumWorkGroups.x * gl_WorkGroupSize.x)
        y.at[i] += a * x.at[i];
}
