/* The usual maths, for kernels on every target. SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * The CPU uses the C library. GPUs use OpenCL's functions, which come from libclc on NVIDIA and AMD,
 * and from the driver on Level Zero. All keep to the error bounds of OpenCL's full profile. */
#ifndef OFFLOAD_MATH_H
#define OFFLOAD_MATH_H

/* These definitions serve only for inlining, so a source may still declare or define the same name. */
#define OFFLOAD_MATH_ extern inline __attribute__((gnu_inline, always_inline))

#if defined(__NVPTX__) || defined(__AMDGPU__) || defined(__SPIRV__)
/* `code` is how OpenCL's symbol for the function spells the types of its parameters. */
#define OFFLOAD_DECLARE_(result, name, length, opencl, code, parameters) \
    __attribute__((const)) result offload_##name##_ parameters __asm__("_Z" #length #opencl code);
#define OFFLOAD_LIBRARY_(name) offload_##name##_
#define isnan(x) __builtin_isnan(x)
#define isinf(x) __builtin_isinf(x)
#define isfinite(x) __builtin_isfinite(x)
#define signbit(x) __builtin_signbit(x)
#else
#define OFFLOAD_DECLARE_(result, name, length, opencl, code, parameters)
#define OFFLOAD_LIBRARY_(name) __builtin_##name
/* Functions, since macros would break a later <math.h>. An earlier one has the macros. Clang would
 * take a call of the builtin with the same name for recursion. */
#ifndef isnan
OFFLOAD_MATH_ int isnan(double x) { return __builtin_isunordered(x, x); }
OFFLOAD_MATH_ int isinf(double x) { return __builtin_isinf_sign(x); }
OFFLOAD_MATH_ int isfinite(double x) { return __builtin_isless(__builtin_fabs(x), __builtin_inf()); }
OFFLOAD_MATH_ int signbit(double x) { return __builtin_copysign(1, x) < 0; }
#endif
#endif

#define OFFLOAD_WRAP_(result, name, length, opencl, code, parameters, arguments) \
    OFFLOAD_DECLARE_(result, name, length, opencl, code, parameters) \
    OFFLOAD_MATH_ result (name) parameters { return OFFLOAD_LIBRARY_(name) arguments; }

/* Each defines a function for float and one for double. `length` is that of the name. */
#define OFFLOAD_MATH1_(length, name) \
    OFFLOAD_WRAP_(float, name##f, length, name, "f", (float x), (x)) \
    OFFLOAD_WRAP_(double, name, length, name, "d", (double x), (x))
#define OFFLOAD_MATH2_(length, name) \
    OFFLOAD_WRAP_(float, name##f, length, name, "ff", (float x, float y), (x, y)) \
    OFFLOAD_WRAP_(double, name, length, name, "dd", (double x, double y), (x, y))

OFFLOAD_MATH1_(3, exp) OFFLOAD_MATH1_(4, exp2) OFFLOAD_MATH1_(5, exp10) OFFLOAD_MATH1_(5, expm1)
OFFLOAD_MATH1_(3, log) OFFLOAD_MATH1_(4, log2) OFFLOAD_MATH1_(5, log10) OFFLOAD_MATH1_(5, log1p)
OFFLOAD_MATH1_(4, sqrt) OFFLOAD_MATH2_(5, hypot)
OFFLOAD_MATH1_(3, sin) OFFLOAD_MATH1_(3, cos) OFFLOAD_MATH1_(3, tan)
OFFLOAD_MATH1_(4, asin) OFFLOAD_MATH1_(4, acos) OFFLOAD_MATH1_(4, atan) OFFLOAD_MATH2_(5, atan2)
OFFLOAD_MATH1_(4, tanh) OFFLOAD_MATH1_(5, asinh) OFFLOAD_MATH1_(5, acosh) OFFLOAD_MATH1_(5, atanh)
OFFLOAD_MATH1_(3, erf) OFFLOAD_MATH1_(4, erfc) OFFLOAD_MATH1_(6, lgamma)
OFFLOAD_MATH1_(5, floor) OFFLOAD_MATH1_(4, ceil) OFFLOAD_MATH1_(5, trunc) OFFLOAD_MATH1_(5, round)
OFFLOAD_MATH1_(4, rint) OFFLOAD_MATH1_(4, fabs) OFFLOAD_MATH2_(8, copysign)
OFFLOAD_MATH2_(4, fmin) OFFLOAD_MATH2_(4, fmax) OFFLOAD_MATH2_(4, fdim)
OFFLOAD_MATH2_(4, fmod) OFFLOAD_MATH2_(9, remainder) OFFLOAD_MATH2_(9, nextafter)
OFFLOAD_WRAP_(float, fmaf, 3, fma, "fff", (float x, float y, float z), (x, y, z))
OFFLOAD_WRAP_(double, fma, 3, fma, "ddd", (double x, double y, double z), (x, y, z))
OFFLOAD_WRAP_(float, cbrtf, 4, cbrt, "f", (float x), (x))
OFFLOAD_WRAP_(float, sinhf, 4, sinh, "f", (float x), (x))
OFFLOAD_WRAP_(float, coshf, 4, cosh, "f", (float x), (x))
OFFLOAD_WRAP_(float, powf, 3, pow, "ff", (float x, float y), (x, y))

/* glibc's cube root can be off by 3 units in the last place, which a step of Newton's method mends. */
OFFLOAD_DECLARE_(double, cbrt, 4, cbrt, "d", (double))
OFFLOAD_MATH_ double (cbrt)(double x) {
    double root = OFFLOAD_LIBRARY_(cbrt)(x);
    return root == 0 || !isfinite(root) ? root : root - (root - x / (root * root)) / 3;
}

#if !defined(__NVPTX__) && !defined(__AMDGPU__)
OFFLOAD_WRAP_(double, sinh, 4, sinh, "d", (double x), (x))
OFFLOAD_WRAP_(double, cosh, 4, cosh, "d", (double x), (x))
OFFLOAD_WRAP_(double, pow, 3, pow, "dd", (double x, double y), (x, y))
OFFLOAD_WRAP_(float, ldexpf, 5, ldexp, "fi", (float x, int exponent), (x, exponent))
OFFLOAD_WRAP_(double, ldexp, 5, ldexp, "di", (double x, int exponent), (x, exponent))
#else
/* These are the functions for which libclc 22 misses the bounds. */
OFFLOAD_DECLARE_(double, sinh, 4, sinh, "d", (double))
OFFLOAD_DECLARE_(double, cosh, 4, cosh, "d", (double))
OFFLOAD_DECLARE_(double, pow, 3, pow, "dd", (double, double))

/* Given a NaN, they would read outside a table. */
OFFLOAD_MATH_ double sinh(double x) { return isnan(x) ? x : offload_sinh_(x); }
OFFLOAD_MATH_ double cosh(double x) { return isnan(x) ? x : offload_cosh_(x); }

/* It overflows on the way to a result of zero. Past 2^64, every exponent acts as infinity does. */
OFFLOAD_MATH_ double pow(double x, double y) {
    return offload_pow_(x, fabs(y) > 0x1p64 ? copysign(__builtin_inf(), y) : y);
}

/* They mishandle NaNs and subnormal numbers. The compiler's own are exact, but it would take a direct
 * call of one for recursion. */
OFFLOAD_MATH_ float offload_ldexpf_(float x, int exponent) { return __builtin_ldexpf(x, exponent); }
OFFLOAD_MATH_ double offload_ldexp_(double x, int exponent) { return __builtin_ldexp(x, exponent); }
OFFLOAD_MATH_ float ldexpf(float x, int exponent) { return offload_ldexpf_(x, exponent); }
OFFLOAD_MATH_ double ldexp(double x, int exponent) { return offload_ldexp_(x, exponent); }
#endif

#if defined(__NVPTX__) || defined(__AMDGPU__) || defined(__SPIRV__)
OFFLOAD_DECLARE_(double, sinpi, 5, sinpi, "d", (double))
/* libclc's takes exp(lgamma(x)), which loses digits. This is Stirling's series, from 10 on. Smaller
 * arguments are raised to there, and negative ones are reflected. */
OFFLOAD_MATH_ double tgamma(double x) {
    if (fabs(x) < 0x1p-60) return 1 / x;
    if (isnan(x) || (x < 0 && x == floor(x))) return __builtin_nan("");
    double size = fmin(fabs(x), 200), steps = fmax(ceil(10 - size), 0), z = size + steps, product = 1;
    for (double step = 0; step < steps; step++) product = fma(product, size, product * step);
    double u = 1 / (z * z);
    double series = (1. / 12 - u * (1. / 360 - u * (1. / 1260 - u * (1. / 1680 - u * (1. / 1188 -
                     u * (691. / 360360 - u / 156)))))) / z;
    /* Adding the steps has rounded the argument, and log(z) is near the slope of the logarithm. */
    series += (size - (z - steps)) * log(z);
    /* In two halves, so that neither overflows before the result does. */
    double half = pow(z, z / 2 - 0.25), rest = half * exp(-z) * (2.5066282746310007 * exp(series)) / product;
    return x > 0 ? rest * half : 3.141592653589793 / (size * offload_sinpi_(x) * rest) / half;
}
#else
OFFLOAD_WRAP_(double, tgamma, 6, tgamma, "d", (double x), (x))
#endif

#if defined(__NVPTX__) || defined(__AMDGPU__)
OFFLOAD_MATH_ float tgammaf(float x) { return (float)tgamma(x); }
#else
OFFLOAD_WRAP_(float, tgammaf, 6, tgamma, "f", (float x), (x))
#endif

#ifndef INFINITY
#define INFINITY (__builtin_inff())
#endif
#ifndef NAN
#define NAN (__builtin_nanf(""))
#endif

/* These are spelled as in the C library, so that a source may define them again in the usual way. */
#ifndef M_E
#define M_E 2.7182818284590452354
#endif
#ifndef M_LN2
#define M_LN2 0.69314718055994530942
#endif
#ifndef M_LOG2E
#define M_LOG2E 1.4426950408889634074
#endif
#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif
#ifndef M_SQRT1_2
#define M_SQRT1_2 0.70710678118654752440
#endif
#ifndef M_SQRT2
#define M_SQRT2 1.41421356237309504880
#endif

#endif
