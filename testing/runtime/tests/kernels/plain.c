/* Plain C functions. Each weights its arguments by position, so that a misplaced one shows. */
#include <stdint.h>

#define FIVE(x) uint64_t x##1, uint64_t x##2, uint64_t x##3, uint64_t x##4, uint64_t x##5
#define FOLD(sum, x) (((((sum) * 3 + x##1) * 3 + x##2) * 3 + x##3) * 3 + x##4) * 3 + x##5

/* Adds, so that a second call shows too, and spoils the result if the stack is misaligned. */
#define RESULT(value) *out += (value) + (uintptr_t)__builtin_frame_address(0) % 16

void takes_0(uint64_t *out) { RESULT(1); }
void takes_5(uint64_t *out, FIVE(a)) { RESULT(FOLD(1, a)); }
void takes_15(uint64_t *out, FIVE(a), FIVE(b), FIVE(c)) { RESULT(FOLD(FOLD(FOLD(1, a), b), c)); }

void takes_20(uint64_t *out, FIVE(a), FIVE(b), FIVE(c), FIVE(d)) {
    RESULT(FOLD(FOLD(FOLD(FOLD(1, a), b), c), d));
}

void takes_25(uint64_t *out, FIVE(a), FIVE(b), FIVE(c), FIVE(d), FIVE(e)) {
    RESULT(FOLD(FOLD(FOLD(FOLD(FOLD(1, a), b), c), d), e));
}

void takes_int(uint64_t *out, int32_t value) { RESULT((uint64_t)(int64_t)value); }
