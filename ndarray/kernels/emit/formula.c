/* What a formula may contain: whatever a few vector instructions give with the very bits of the
 * precompiled loops. */
#include "ndarray/kernels/emit/formula.h"

#include "ndarray/kernels/micro/kernels.h"

unsigned tarry__lanes_to_hold(tarry_dtype dtype) {
    switch (dtype) {
    case TARRY_BOOL:
    case TARRY_F32:
        return TARRY__ANY_LANES;
    case TARRY_F16:
    case TARRY_BF16:
        return TARRY__NARROW_LANES;
    case TARRY_F64:
        return TARRY__WIDE_LANES;
    default:
        return 0;
    }
}

unsigned tarry__lanes_to_cast(tarry_dtype to, tarry_dtype from) {
    return tarry__lanes_to_hold(to) & tarry__lanes_to_hold(from);
}

static bool is_logical(tarry__function function) {
    return function == TARRY__FN_AND || function == TARRY__FN_OR || function == TARRY__FN_XOR ||
           function == TARRY__FN_INVERT;
}

static bool suits_any_float(tarry__function function) {
    switch (function) {
    case TARRY__FN_IDENTITY:
    case TARRY__FN_NEGATIVE:
    case TARRY__FN_ABS:
    case TARRY__FN_MAXIMUM:
    case TARRY__FN_MINIMUM:
    case TARRY__FN_CLIP:
    case TARRY__FN_ADD:
    case TARRY__FN_SUBTRACT:
    case TARRY__FN_MULTIPLY:
    case TARRY__FN_DIVIDE:
    case TARRY__FN_SQUARE:
    case TARRY__FN_RECIPROCAL:
    case TARRY__FN_SQRT:
    case TARRY__FN_SIGN:
    case TARRY__FN_FLOOR:
    case TARRY__FN_CEIL:
    case TARRY__FN_TRUNC:
    case TARRY__FN_ROUND:
    case TARRY__FN_ISNAN:
    case TARRY__FN_ISINF:
    case TARRY__FN_ISFINITE:
    case TARRY__FN_EQUAL:
    case TARRY__FN_NOT_EQUAL:
    case TARRY__FN_LESS:
    case TARRY__FN_LESS_EQUAL:
        return true;
    default:
        return false;
    }
}

/* Widening a float16 would make a signalling NaN quiet, which these pass on as it is. */
static bool passes_bits_on(tarry__function function) {
    return function == TARRY__FN_WHERE || function == TARRY__FN_RELU ||
           function == TARRY__FN_COPYSIGN;
}

unsigned tarry__lanes_to_apply(tarry__function function, tarry_dtype dtype) {
    if (dtype == TARRY_BOOL)
        return is_logical(function) ? TARRY__ANY_LANES : 0;
    if (tarry__dtype_kind(dtype) != TARRY__KIND_FLOAT)
        return 0;
    if (!suits_any_float(function) && !(passes_bits_on(function) && dtype != TARRY_F16))
        return 0;
    return dtype == TARRY_F64 ? TARRY__WIDE_LANES : TARRY__NARROW_LANES;
}

unsigned tarry__emitted_vector_bytes(void) {
#ifdef __x86_64__
    if (tarry__kernels == &tarry__table_for_avx512)
        return 64;
    if (tarry__kernels == &tarry__table_for_avx2)
        return 32;
#endif
    return 0;
}
