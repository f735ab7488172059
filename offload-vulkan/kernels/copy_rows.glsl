// A pitched copy with one thread for each UNIT, a type of UNIT_BYTES. `cargo xtask kernels` compiles it.
//
// Addresses are pairs of words, since 64-bit integers are optional.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
layout(local_size_x = 128) in;
layout(buffer_reference, buffer_reference_align = UNIT_BYTES) buffer Unit { UNIT value; };
layout(push_constant) uniform Arguments {
    uvec2 to, to_row_pitch, to_plane_pitch;
    uvec2 from, from_row_pitch, from_plane_pitch;
    uint units_in_row, rows_in_plane, units;
};

// start + count * stride
uvec2 advance(uvec2 start, uint count, uvec2 stride) {
    uint low, high, carry;
    umulExtended(count, stride.x, high, low);
    low = uaddCarry(start.x, low, carry);
    return uvec2(low, start.y + count * stride.y + high + carry);
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index >= units) return;
    uint row = index / units_in_row, x = index - row * units_in_row;
    uint z = row / rows_in_plane, y = row - z * rows_in_plane;
    const uvec2 unit = uvec2(UNIT_BYTES, 0);
    uvec2 source = advance(advance(advance(from, z, from_plane_pitch), y, from_row_pitch), x, unit);
    uvec2 target = advance(advance(advance(to, z, to_plane_pitch), y, to_row_pitch), x, unit);
    Unit(target).value = Unit(source).value;
}
