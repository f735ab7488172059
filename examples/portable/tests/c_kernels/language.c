/* As much of C as one kernel can use. Each function gives one word, which is the same everywhere. */

#define APART static __attribute__((noinline))

typedef struct { uint8_t tag; int16_t low; uint32_t bits : 5, rest : 19; double wide; uint64_t words[3]; } record;
typedef uint32_t quad __attribute__((ext_vector_type(4)));
typedef _Float16 pair __attribute__((ext_vector_type(2)));

static const OFFLOAD_GLOBAL uint16_t primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
static OFFLOAD_GLOBAL const uint16_t *volatile OFFLOAD_GLOBAL later_primes = primes + 4;

APART uint64_t integers(uint64_t a, uint64_t b) {
    int8_t tiny = (int8_t)a;
    int16_t small = (int16_t)b;
    int32_t divisor = (int32_t)(b >> 40) | 1;
    uint64_t mix = (uint64_t)(tiny * small) + (uint64_t)((int32_t)a / divisor) + (uint32_t)a % (uint32_t)divisor;
    mix ^= a / (b >> (a & 63) | 1) + (uint64_t)((int64_t)a % (int64_t)(b >> 9 | 1)) + a % 1000003;
    mix += (uint64_t)((int64_t)a >> (b & 63)) + (uint64_t)(small >> 3) + (uint16_t)(a * b) / 7;
    return mix + (tiny < small ? a : b) + (uint64_t)__builtin_elementwise_add_sat(small, (int16_t)a);
}

APART uint64_t bit_tricks(uint64_t a, uint64_t b) {
    uint64_t product, wraps = __builtin_mul_overflow(a >> (b & 63), b >> 20, &product);
    uint64_t counts = (uint64_t)(__builtin_popcountll(a) + 64 * __builtin_clzll(b >> (a & 31) | 1) + __builtin_ctz((uint32_t)a | 256));
    return counts + wraps + product + __builtin_bswap64(a) + __builtin_bitreverse32((uint32_t)b) +
           __builtin_rotateleft64(a, b) + __builtin_rotateright32((uint32_t)b, (uint32_t)a) + (a >> 13 & 0x7ff);
}

APART uint64_t wide_integers(uint64_t a, uint64_t b) {
    unsigned __int128 wide = (unsigned __int128)a * b + ((unsigned __int128)b << (a & 127));
    __int128 with_sign = (__int128)(int64_t)a * (int64_t)b - (__int128)wide / 2;
    return (uint64_t)(wide >> 64) ^ (uint64_t)(wide % (b | 1)) ^ (uint64_t)(with_sign >> (b & 127));
}

APART uint64_t floats(uint64_t a, uint64_t b) {
    float x = (float)(int64_t)a, y = (float)(uint32_t)b + 0.5f;
    double z = (double)b / (double)(int32_t)(a | 1);
    uint64_t mix = AS(uint32_t, float, x / y) + AS(uint64_t, double, z * y - x) + AS(uint32_t, float, (float)z);
    mix += (uint64_t)(int64_t)(x / 4) + (uint16_t)(y / 70000) + (uint64_t)(int32_t)(z / 1e12);
    return mix + (x < z) + 2 * !(x >= y) + AS(uint32_t, float, __builtin_sqrtf(y)) + AS(uint64_t, double, -__builtin_fabs(z));
}

APART uint64_t vectors(uint64_t a, uint64_t b) {
    quad words = {(uint32_t)a, (uint32_t)(a >> 32), (uint32_t)b, (uint32_t)(b >> 32)};
    words = words.wzyx * 3 + (words >> 5);
    pair halves = {(_Float16)(int8_t)a, (_Float16)(uint8_t)b};
    halves = halves * halves.yx;
    return words[a & 3] + words.y + AS(uint32_t, pair, halves);
}

APART record changed(record given, uint64_t by) {
    given.words[by % 3] += (uint64_t)given.low * given.bits + given.rest + given.tag;
    given.wide += 1;
    return given;
}

APART uint64_t structs(uint64_t a, uint64_t b) {
    record all[4] = {[1] = {(uint8_t)a, (int16_t)b, (uint32_t)a >> 8 & 31, (uint32_t)b >> 13, 2.5, {a, b, a ^ b}}};
    all[b & 3] = changed(all[1], a);
    return all[a >> 62].words[b % 3] + all[b & 3].words[a % 3] + (uint64_t)all[b & 3].wide;
}

APART uint64_t local_arrays(uint64_t a, uint64_t b) {
    uint8_t bytes[40];
    __builtin_memset(bytes, (int)(b & 255), sizeof bytes);
    __builtin_memcpy(bytes + b % 31, &a, sizeof a);
    __builtin_memmove(bytes + a % 7, bytes + b % 5, 20 + a % 9);
    uint64_t hash = 0;
    for (int i = 0; i < 40; i++) hash = hash * 31 + bytes[i];
    return hash;
}

APART uint64_t branches(uint64_t a, uint64_t b) {
    for (uint64_t turn = a & 15; turn > 0; turn--) {
        switch ((b >> turn) % 9) {
        case 0: a += primes[b & 7]; break;
        case 1: a *= later_primes[b & 3]; break;
        case 2: a ^= (uint64_t)"a string"[b & 7]; [[fallthrough]];
        case 3: a -= b >> 7; continue;
        case 4: a = ~a; break;
        case 5: b += a; break;
        case 6: b ^= a << 3; break;
        case 7: if (a & 1) goto done;
        }
        a = a << 1 | a >> 63;
    }
done:
    return a + b;
}

APART uint64_t recursion(uint64_t a, uint64_t b) {
    return a % 8 < 2 ? b : recursion(a % 8 - 1, b + 1) * 3 ^ recursion(a % 8 - 2, b >> 1);
}

APART uint64_t variadic(int count, ...) {
    __builtin_va_list list;
    __builtin_va_start(list, count);
    uint64_t sum = (uint64_t)__builtin_va_arg(list, int);
    while (count-- > 0) sum = sum * 5 + __builtin_va_arg(list, uint64_t);
    __builtin_va_end(list);
    return sum;
}

APART uint64_t stack(uint64_t a, uint64_t b) {
    uint64_t length = 1 + a % 9, numbers[9];
    for (uint64_t i = 0; i < length; i++) numbers[i] = b * i;
    return variadic(2, (int)a, numbers[b % length], a);
}

static uint64_t (*const parts[])(uint64_t, uint64_t) = {
    integers, bit_tricks, wide_integers, floats, vectors, structs, local_arrays, branches, recursion, stack};

/* Neighbouring threads call different functions at the same time. */
CASE(language) {
    OFFLOAD_FOR_ITEMS(i, count)
        for (uint64_t turn = 0; turn < 10; turn++)
            out[10 * i + (i + turn) % 10] = parts[(i + turn) % 10](in[i], in[count - 1 - i]);
}
