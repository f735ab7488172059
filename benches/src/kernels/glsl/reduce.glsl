// Defines a function that combines one value from each thread, with an array for it to work in. It takes
// two levels of the tree between barriers, as the kernels in Rust do. THREADS is 64 or 128.
#define FOLD(lanes, combine, apart) \
    if (lane < apart) { \
        lanes[lane] = combine(combine(lanes[lane], lanes[lane + 2 * apart]), \
                              combine(lanes[lane + apart], lanes[lane + 3 * apart])); \
    } \
    barrier();

#if THREADS == 64
#define LAST(lanes, combine) return combine(combine(lanes[0], lanes[2]), combine(lanes[1], lanes[3]));
#else
#define LAST(lanes, combine) FOLD(lanes, combine, 2) return combine(lanes[0], lanes[1]);
#endif

#define REDUCTION(name, type, combine, lanes) \
    shared type lanes[THREADS]; \
    type name(type own) { \
        uint lane = gl_LocalInvocationID.x; \
        lanes[lane] = own; \
        barrier(); \
        FOLD(lanes, combine, THREADS / 4) \
        FOLD(lanes, combine, THREADS / 16) \
        LAST(lanes, combine) \
    }

#define ADD(a, b) ((a) + (b))
