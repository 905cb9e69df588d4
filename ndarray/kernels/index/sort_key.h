/* Maps elements to unsigned keys of the same width that compare as they do, so that one sort and
 * one search serve every dtype. Both zeros share a key, and all NaNs share the greatest. */
#ifndef TARRY_KERNELS_INDEX_SORT_KEY_H
#define TARRY_KERNELS_INDEX_SORT_KEY_H

#include "ndarray/kernels/base/dtype.h"

typedef struct {
    size_t width; /* in bytes */
    bool is_bool;
    uint64_t sign;     /* the top bit, which is also the key of a float's zero */
    uint64_t greatest; /* all bits */
    uint64_t flip;     /* the bits to invert first */
    uint64_t infinity; /* its bits, or 0 unless the dtype is a float */
} tarry__keying;

static inline tarry__keying tarry__keying_for(tarry_dtype dtype, bool descending) {
    static const uint64_t infinities[TARRY__DTYPE_COUNT] = {[TARRY_F16] = 0x7c00,
                                                            [TARRY_BF16] = 0x7f80,
                                                            [TARRY_F32] = 0x7f800000,
                                                            [TARRY_F64] = 0x7ff0000000000000};
    size_t width = tarry__dtype_size(dtype);
    uint64_t sign = UINT64_C(1) << ((8 * width - 1) & 63), all = sign | (sign - 1);
    uint64_t flip = tarry__dtype_kind(dtype) == TARRY__KIND_SIGNED ? sign : 0;
    if (descending)
        flip ^= infinities[dtype] ? sign : all;
    return (tarry__keying){width, dtype == TARRY_BOOL, sign, all, flip, infinities[dtype]};
}

static inline uint64_t tarry__load_bits(const tarry__keying *keying, const void *data, int64_t at) {
    if (keying->width == 4)
        return ((const uint32_t *)data)[at];
    if (keying->width == 8)
        return ((const uint64_t *)data)[at];
    if (keying->width == 2)
        return ((const uint16_t *)data)[at];
    uint8_t byte = ((const uint8_t *)data)[at];
    return keying->is_bool ? byte != 0 : byte;
}

static inline uint64_t tarry__key_of(const tarry__keying *keying, uint64_t bits) {
    bits ^= keying->flip;
    if (!keying->infinity)
        return bits;
    uint64_t magnitude = bits & (keying->sign - 1), negative = -(uint64_t)(bits >= keying->sign);
    uint64_t key = keying->sign + ((magnitude ^ negative) - negative);
    return magnitude > keying->infinity ? keying->greatest : key;
}

static inline uint64_t tarry__key_at(const tarry__keying *keying, const void *data, int64_t at) {
    return tarry__key_of(keying, tarry__load_bits(keying, data, at));
}

/* The inverse, for a key that only one pattern of bits has. */
static inline uint64_t tarry__bits_of(const tarry__keying *keying, uint64_t key) {
    if (keying->infinity)
        key = key < keying->sign ? 2 * keying->sign - key : key - keying->sign;
    return key ^ keying->flip;
}

#endif
