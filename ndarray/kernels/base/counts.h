/* Arithmetic on counts of elements, for cutting work into pieces. */
#ifndef TARRY_KERNELS_BASE_COUNTS_H
#define TARRY_KERNELS_BASE_COUNTS_H

#include <stdint.h>

static inline int64_t tarry__smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t tarry__larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* How many units cover a count that is above 0. */
static inline int64_t tarry__divide_up(int64_t count, int64_t unit) {
    return (count - 1) / unit + 1;
}

static inline int64_t tarry__common_divisor(int64_t a, int64_t b) {
    for (int64_t rest; b != 0; a = b, b = rest)
        rest = a % b;
    return a;
}

#endif
