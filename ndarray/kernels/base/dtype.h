/* Facts about dtypes. */
#ifndef TARRY_KERNELS_BASE_DTYPE_H
#define TARRY_KERNELS_BASE_DTYPE_H

#include <tarry/dtype.h>

#define TARRY__DTYPE_COUNT (TARRY_C128 + 1)
#define TARRY__MAX_ELEMENT_BYTES 16

/* In the order of casts that keep a value's meaning. */
typedef enum {
    TARRY__KIND_BOOL,
    TARRY__KIND_UNSIGNED,
    TARRY__KIND_SIGNED,
    TARRY__KIND_FLOAT,
    TARRY__KIND_COMPLEX
} tarry__kind;

static inline bool tarry__is_dtype(int64_t value) {
    return value >= TARRY_BOOL && value < TARRY__DTYPE_COUNT;
}

/* The functions below take valid dtypes only. */
static inline size_t tarry__dtype_size(tarry_dtype dtype) {
    static const uint8_t sizes[TARRY__DTYPE_COUNT] = {0, 1, 1, 2, 4, 8, 1, 2,
                                                      4, 8, 2, 2, 4, 8, 8, 16};
    return sizes[dtype];
}

static inline bool tarry__is_complex(tarry_dtype dtype) {
    return dtype >= TARRY_C64;
}

/* A float, or complex. */
static inline bool tarry__is_inexact(tarry_dtype dtype) {
    return dtype >= TARRY_F16;
}

/* The dtype of a complex number's parts. Any other dtype stays. */
static inline tarry_dtype tarry__real_dtype(tarry_dtype dtype) {
    return dtype == TARRY_C64 ? TARRY_F32 : dtype == TARRY_C128 ? TARRY_F64 : dtype;
}

/* The complex dtype that has a float's precision. Bools and integers give complex128. */
static inline tarry_dtype tarry__complex_dtype(tarry_dtype dtype) {
    return tarry__is_inexact(dtype) && tarry__real_dtype(dtype) != TARRY_F64 ? TARRY_C64
                                                                             : TARRY_C128;
}

static inline tarry__kind tarry__dtype_kind(tarry_dtype dtype) {
    if (tarry__is_inexact(dtype))
        return tarry__is_complex(dtype) ? TARRY__KIND_COMPLEX : TARRY__KIND_FLOAT;
    if (dtype >= TARRY_U8)
        return TARRY__KIND_UNSIGNED;
    return dtype >= TARRY_I8 ? TARRY__KIND_SIGNED : TARRY__KIND_BOOL;
}

/* float16 and bfloat16 compute in float32. */
static inline tarry_dtype tarry__compute_dtype(tarry_dtype dtype) {
    return dtype == TARRY_F16 || dtype == TARRY_BF16 ? TARRY_F32 : dtype;
}

/* Sums and products of bools and integers widen to 64 bits. */
static inline tarry_dtype tarry__sum_dtype(tarry_dtype dtype) {
    if (tarry__is_inexact(dtype))
        return dtype;
    return tarry__dtype_kind(dtype) == TARRY__KIND_UNSIGNED ? TARRY_U64 : TARRY_I64;
}

#endif
