#version 450
#extension GL_GOOGLE_include_directive : require
#define EXP exp
#include "softmax.glsl"
