/* Facts about dtypes. */
#ifndef TARRY_KERNELS_BASE_DTYPE_H
#define TARRY_KERNELS_BASE_DTYPE_H

#include <tarry/dtype.h>

#define TARRY__DTYPE_COUNT (TARRY_F64 + 1)

/* In the order of casts that keep a value's meaning. */
typedef enum {
    TARRY__KIND_BOOL,
    TARRY__KIND_UNSIGNED,
    TARRY__KIND_SIGNED,
    TARRY__KIND_FLOAT
} tarry__kind;

static inline bool tarry__is_dtype(int64_t value) {
    return value >= TARRY_BOOL && value <= TARRY_F64;
}

/* The two functions below take valid dtypes only. */
static inline size_t tarry__dtype_size(tarry_dtype dtype) {
    static const uint8_t sizes[TARRY__DTYPE_COUNT] = {0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
    return sizes[dtype];
}

static inline tarry__kind tarry__dtype_kind(tarry_dtype dtype) {
    if (dtype >= TARRY_F16)
        return TARRY__KIND_FLOAT;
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
    tarry__kind kind = tarry__dtype_kind(dtype);
    if (kind == TARRY__KIND_FLOAT)
        return dtype;
    return kind == TARRY__KIND_UNSIGNED ? TARRY_U64 : TARRY_I64;
}

#endif
