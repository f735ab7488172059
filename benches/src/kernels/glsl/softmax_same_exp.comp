#version 450
#extension GL_GOOGLE_include_directive : require

// The `exp` of kernels in Rust, which is within 3 ulp. Vulkan allows its own 3 + 2|x|, and no NaN.
float accurate_exp(float x) {
    const float ROUNDER = 12582912.0 + 127.0;
    x = x < -110.0 ? -110.0 : x;
    precise float sum = min(fma(x, 0.7213475, ROUNDER), ROUNDER + 70.0);
    precise float n = sum - ROUNDER;
    precise float r = fma(n, -2.8572136e-6, fma(n, -1.3862915, x));
    float p = fma(fma(fma(1.9679859e-4, r, 0.0014106305), r, 0.008335698), r, 0.04166117);
    p = fma(fma(fma(fma(p, r, 0.1666662), r, 0.50000036), r, 1.0), r, 1.0);
    float s = uintBitsToFloat(floatBitsToUint(sum) << 23);
    return p * s * s;
}

#define EXP accurate_exp
#include "softmax.glsl"
