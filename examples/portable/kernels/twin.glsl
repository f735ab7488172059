// What the Vulkan twins of solver.c share. Counts stay below 2³², so they use the low word.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
layout(local_size_x = 128) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
#define FOR_ITEMS(i, count) for (uint i = gl_GlobalInvocationID.x; i < count.x; i += gl_NumWorkGroups.x * 128)
