/* Keys: signed integers that compare as elements do, so that one sort and one search serve every
 * dtype. A key fits in its element's width. Both zeros share a key, and all NaNs share the
 * greatest. */
#ifndef TARRY_KERNELS_MICRO_INDEX_KEY_H
#define TARRY_KERNELS_MICRO_INDEX_KEY_H

#include "ndarray/kernels/base/dtype.h"

/* All bits here are an element's, read as a signed integer. */
typedef struct {
    size_t width; /* in bytes */
    bool is_bool;
    int64_t greatest; /* all bits but the sign */
    int64_t flip;     /* the bits to invert. For a float it is -1 to negate it, or 0. */
    int64_t infinity; /* its bits, or 0 unless the dtype is a float */
} tarry__keying;

/* What keys do not tell of their elements, as flags. */
enum {
    TARRY__LOST_SIGN = 1 << 0, /* of a zero */
    TARRY__LOST_NAN = 1 << 1,
};

static inline tarry__keying tarry__keying_for(tarry_dtype dtype, bool descending) {
    static const int64_t infinities[TARRY__DTYPE_COUNT] = {[TARRY_F16] = 0x7c00,
                                                           [TARRY_BF16] = 0x7f80,
                                                           [TARRY_F32] = 0x7f800000,
                                                           [TARRY_F64] = 0x7ff0000000000000};
    const size_t width = tarry__dtype_size(dtype);
    const int64_t greatest = INT64_MAX >> ((64 - 8 * width) & 63);
    const int64_t flip = tarry__dtype_kind(dtype) == TARRY__KIND_UNSIGNED ? ~greatest : 0;
    return (tarry__keying){width, dtype == TARRY_BOOL, greatest, descending ? ~flip : flip,
                           infinities[dtype]};
}

static inline int64_t tarry__load_signed(const void *data, int64_t at, size_t width) {
    if (width == 4)
        return ((const int32_t *)data)[at];
    if (width == 8)
        return ((const int64_t *)data)[at];
    return width == 2 ? ((const int16_t *)data)[at] : ((const int8_t *)data)[at];
}

static inline void tarry__store_signed(void *data, int64_t at, size_t width, int64_t bits) {
    if (width == 4)
        ((int32_t *)data)[at] = (int32_t)bits;
    else if (width == 8)
        ((int64_t *)data)[at] = bits;
    else if (width == 2)
        ((int16_t *)data)[at] = (int16_t)bits;
    else
        ((int8_t *)data)[at] = (int8_t)bits;
}

static inline int64_t tarry__key_of(const tarry__keying *keying, int64_t bits) {
    if (!keying->infinity)
        return (keying->is_bool ? bits != 0 : bits) ^ keying->flip;
    const int64_t magnitude = bits & keying->greatest, negates = -(bits < 0) ^ keying->flip;
    return magnitude > keying->infinity ? keying->greatest : (magnitude ^ negates) - negates;
}

static inline int64_t tarry__key_at(const tarry__keying *keying, const void *data, int64_t at) {
    return tarry__key_of(keying, tarry__load_signed(data, at, keying->width));
}

/* The inverse, which gives +0 for the zeros and one NaN for all. */
static inline int64_t tarry__bits_of(const tarry__keying *keying, int64_t key) {
    if (!keying->infinity)
        return key ^ keying->flip;
    key = keying->flip ? -key : key;
    return key < 0 ? -key | ~keying->greatest : key;
}

#endif
