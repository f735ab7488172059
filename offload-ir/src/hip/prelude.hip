#pragma clang fp contract(off)

namespace offload {

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;
typedef float f32;
typedef double f64;

// A buffer's bytes may be read as one type and written as another.
template <typename T> struct any { typedef T __attribute__((may_alias)) type; };

// Older compilers approximate the built-in square roots.
#if __clang_major__ < 18 && defined(__AMDGCN__)
extern "C" __attribute__((device, const)) f32 __ocml_sqrt_f32(f32);
extern "C" __attribute__((device, const)) f64 __ocml_sqrt_f64(f64);
#define OFFLOAD_SQRT_f32 __ocml_sqrt_f32
#define OFFLOAD_SQRT_f64 __ocml_sqrt_f64
#else
#define OFFLOAD_SQRT_f32 __builtin_sqrtf
#define OFFLOAD_SQRT_f64 __builtin_sqrt
#endif

// The scopes of atomics.
enum { block = 3, device = 4, system = 5 };

template <int scope, typename T> __attribute__((device)) T compare_exchange(T *at, T old, T next) {
    __hip_atomic_compare_exchange_strong(at, &old, next, __ATOMIC_RELAXED, __ATOMIC_RELAXED, scope);
    return old;
}

// The bus to fine-grained memory only adds, exchanges and compares. The hardware's other atomics
// are silently wrong there, so in a buffer they are loops.
template <typename T, typename F> __attribute__((device)) T update(T *at, F change) {
    T old = __hip_atomic_load(at, __ATOMIC_RELAXED, device);
    while (change(old) != old) {
        T found = compare_exchange<device>(at, old, change(old));
        if (found == old) break;
        old = found;
    }
    return old;
}

__attribute__((device, always_inline)) inline void barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

