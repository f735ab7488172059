#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Arguments { Words result; uvec2 count; };

uint packed_position(uvec3 position) { return position.x | position.y << 5 | position.z << 10; }

void main() {
    uvec3 id = gl_WorkGroupID, grid = gl_NumWorkGroups, size = gl_WorkGroupSize;
    uint i = (id.x + grid.x * (id.y + grid.y * id.z)) * size.x * size.y * size.z + gl_LocalInvocationIndex;
    if (i < count.x) result.at[i] = packed_position(id) | packed_position(gl_GlobalInvocationID - id * size) << 15;
}
