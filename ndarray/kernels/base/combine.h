/* Adds or multiplies single integers, for loops that cannot be vectors because each step may depend
 * on the last. With a constant dtype and operation, a call becomes one instruction. */
#ifndef TARRY_KERNELS_BASE_COMBINE_H
#define TARRY_KERNELS_BASE_COMBINE_H

#include "ndarray/kernels/base/dtype.h"

/* Integers wrap, so an unsigned dtype also serves the signed one of its width. */
static inline tarry_dtype tarry__wrapping_dtype(tarry_dtype dtype) {
    if (tarry__dtype_kind(dtype) != TARRY__KIND_SIGNED)
        return dtype;
    return (tarry_dtype)(dtype - TARRY_I8 + TARRY_U8);
}

#define TARRY__COMBINED(a, b) (multiply ? (a) * (b) : (a) + (b))

/* `*to += *from` or `*to *= *from`, for bools and unsigned integers. */
__attribute__((always_inline)) static inline void tarry__combine(void *to, const void *from,
                                                                 tarry_dtype dtype, bool multiply) {
    switch (dtype) {
    case TARRY_BOOL:
        *(uint8_t *)to = TARRY__COMBINED(*(uint8_t *)to, *(const uint8_t *)from) != 0;
        break;
    case TARRY_U8:
        *(uint8_t *)to = (uint8_t)TARRY__COMBINED(*(uint8_t *)to, *(const uint8_t *)from);
        break;
    case TARRY_U16:
        *(uint16_t *)to =
            (uint16_t)TARRY__COMBINED((uint32_t) * (uint16_t *)to, *(const uint16_t *)from);
        break;
    case TARRY_U32:
        *(uint32_t *)to = TARRY__COMBINED(*(uint32_t *)to, *(const uint32_t *)from);
        break;
    default:
        *(uint64_t *)to = TARRY__COMBINED(*(uint64_t *)to, *(const uint64_t *)from);
    }
}

#undef TARRY__COMBINED

#endif
