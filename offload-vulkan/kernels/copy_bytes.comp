#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_8bit_storage : require
#define UNIT uint8_t
#define UNIT_BYTES 1
#include "copy_rows.glsl"
