#version 450
#extension GL_GOOGLE_include_directive : require
#define UNIT uint
#define UNIT_BYTES 4
#include "copy_rows.glsl"
