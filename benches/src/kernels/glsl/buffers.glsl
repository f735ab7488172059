// The buffers of floats. Every kernel takes its addresses first, and then its 32-bit numbers.
#extension GL_EXT_buffer_reference : require

layout(buffer_reference, buffer_reference_align = 4) restrict readonly buffer Source { float at[]; };
layout(buffer_reference, buffer_reference_align = 4) restrict buffer Target { float at[]; };
