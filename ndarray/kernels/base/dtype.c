/* The public facts about dtypes: sizes, names and promotion. */
#include "ndarray/kernels/base/dtype.h"

size_t tarry_dtype_size(tarry_dtype dtype) {
    return tarry__is_dtype(dtype) ? tarry__dtype_size(dtype) : 0;
}

const char *tarry_dtype_name(tarry_dtype dtype) {
    static const char *const names[TARRY__DTYPE_COUNT] = {
        NULL,     "bool",   "int8",    "int16",    "int32",   "int64",   "uint8",     "uint16",
        "uint32", "uint64", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"};
    return tarry__is_dtype(dtype) ? names[dtype] : NULL;
}

static tarry_dtype wider(tarry_dtype a, tarry_dtype b) {
    return tarry__dtype_size(a) >= tarry__dtype_size(b) ? a : b;
}

/* The narrowest dtype of a higher kind that holds every value of an integer dtype, or float64. */
static tarry_dtype holder(tarry_dtype integer, tarry__kind kind) {
    switch (tarry__dtype_size(integer)) {
    case 1:
        return kind == TARRY__KIND_FLOAT ? TARRY_F16 : TARRY_I16;
    case 2:
        return kind == TARRY__KIND_FLOAT ? TARRY_F32 : TARRY_I32;
    case 4:
        return kind == TARRY__KIND_FLOAT ? TARRY_F64 : TARRY_I64;
    default:
        return TARRY_F64;
    }
}

static tarry_dtype promote_reals(tarry_dtype a, tarry_dtype b) {
    if (a == b)
        return a;
    tarry_dtype low = tarry__dtype_kind(a) <= tarry__dtype_kind(b) ? a : b;
    tarry_dtype high = low == a ? b : a;
    if (low == TARRY_BOOL)
        return high;
    if (tarry__dtype_kind(low) == tarry__dtype_kind(high)) /* of one size: float16 and bfloat16 */
        return tarry__dtype_size(a) == tarry__dtype_size(b) ? TARRY_F32 : wider(a, b);
    tarry_dtype needed = holder(low, tarry__dtype_kind(high));
    return needed == TARRY_F64 ? TARRY_F64 : wider(high, needed);
}

tarry_dtype tarry_dtype_promote(tarry_dtype a, tarry_dtype b) {
    if (!tarry__is_dtype(a) || !tarry__is_dtype(b))
        return TARRY_NO_DTYPE;
    const tarry_dtype real = promote_reals(tarry__real_dtype(a), tarry__real_dtype(b));
    return tarry__is_complex(a) || tarry__is_complex(b) ? tarry__complex_dtype(real) : real;
}
