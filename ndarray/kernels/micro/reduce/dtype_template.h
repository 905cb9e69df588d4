/* A template for reduce_loops.c: everything that accumulates in one dtype. It takes, and undefines:
 *
 *     DTYPE             a suffix for names
 *     ELEMENT           the C type
 *     LOWEST, HIGHEST   its range
 *     ADDS, IS_FLOAT    1 or 0: whether it has sums and products, and the kernels for floats
 *     SLEEF             for floats: how their library functions are named
 *     X86(name)         optional: how the intrinsics for max and min are named */

typedef ELEMENT VECTOR __attribute__((vector_size(TARRY__VECTOR_BYTES)));

TARRY__INLINE VECTOR TYPED(splat)(ELEMENT value) {
    return value - (VECTOR){0};
}

/* `count` is at most LANES. */
SMALL_STEP VECTOR TYPED(load)(const ELEMENT *from, int64_t count) {
    return (VECTOR)(count == LANES ? load_bits(from) : load_first_bytes(from, count * SIZE));
}

TARRY__INLINE void TYPED(store)(ELEMENT *to, VECTOR vector, int64_t count) {
    if (count == LANES)
        memcpy(to, &vector, sizeof vector);
    else
        store_first_bytes(to, (bits)vector, count * SIZE);
}

TARRY__INLINE VECTOR TYPED(select)(bits mask, VECTOR yes, VECTOR no) {
    return (VECTOR)((mask & (bits)yes) | (~mask & (bits)no));
}

TARRY__INLINE bool TYPED(is_nan)(ELEMENT x) {
    return IS_FLOAT && isnan((double)x);
}

TARRY__INLINE bits TYPED(nan_lanes)(VECTOR x) {
    VECTOR same = x;
    return (bits)(x != same);
}

TARRY__INLINE VECTOR TYPED(alternate)(VECTOR a, VECTOR b, int first) {
    if (SIZE == 1)
        return (VECTOR)tarry__alternate_bytes((tarry__vu64)a, (tarry__vu64)b, first);
    if (SIZE == 4)
        return (VECTOR)tarry__alternate_f32((tarry__vf32)a, (tarry__vf32)b, first);
    return (VECTOR)tarry__alternate_f64((tarry__vf64)a, (tarry__vf64)b, first);
}

TARRY__INLINE VECTOR TYPED(extreme)(VECTOR a, VECTOR b, bool greatest) {
#if IS_FLOAT && defined(__AVX512F__)
    /* The instructions give b when either is NaN. */
    return greatest ? X86(mask_max)(a, AVX512_IS_NUMBER(a), a, b)
                    : X86(mask_min)(a, AVX512_IS_NUMBER(a), a, b);
#elif IS_FLOAT
    VECTOR unless_nan = greatest ? TYPED(tarry__at_least)(b, a) : TYPED(tarry__at_most)(b, a);
    return TYPED(tarry__select)(TYPED(tarry__is_nan)(a), a, unless_nan);
#elif defined(X86)
    return (VECTOR)(greatest ? X86(max)((X86_INTEGERS)a, (X86_INTEGERS)b)
                             : X86(min)((X86_INTEGERS)a, (X86_INTEGERS)b));
#else
    return TYPED(select)((bits)(greatest ? a > b : a < b), a, b);
#endif
}

#define KIND max
#define IDENTITY LOWEST
#define COMBINE(a, b) TYPED(extreme)(a, b, true)
#define BEATS(a, b) ((a) > (b))
#include "ndarray/kernels/micro/reduce/kernel_template.h"

#define KIND min
#define IDENTITY HIGHEST
#define COMBINE(a, b) TYPED(extreme)(a, b, false)
#define BEATS(a, b) ((a) < (b))
#include "ndarray/kernels/micro/reduce/kernel_template.h"

#if ADDS
#define KIND sum
#define IDENTITY ((ELEMENT)-0.0) /* adding 0 would lose the sign of -0 */
#define COMBINE(a, b) ((a) + (b))
#include "ndarray/kernels/micro/reduce/kernel_template.h"

/* A subnormal product has lost digits. As 0 it shows in the result, which is computed again. */
TARRY__INLINE VECTOR TYPED(times)(VECTOR a, VECTOR b) {
    VECTOR product = a * b;
#if IS_FLOAT
    const bits exponent = (bits)product & (bits)TYPED(splat)(INFINITY);
    product = (VECTOR)((bits)product & (bits)((VECTOR)exponent != 0));
#endif
    return product;
}

#define KIND product
#define IDENTITY 1
#define COMBINE(a, b) TYPED(times)(a, b)
#include "ndarray/kernels/micro/reduce/kernel_template.h"
#endif

#if IS_FLOAT
TARRY__INLINE VECTOR TYPED(square)(VECTOR x) {
    return x * x;
}

#define KIND squares
#define IDENTITY 0
#define COMBINE(a, b) ((a) + (b))
#define TERM(deviation) TYPED(square)(deviation)
#include "ndarray/kernels/micro/reduce/kernel_template.h"

#define KIND exponentials
#define IDENTITY 0
#define COMBINE(a, b) ((a) + (b))
#define TERM(deviation) TYPED(tarry__exp)(deviation)
#include "ndarray/kernels/micro/reduce/kernel_template.h"

#include "ndarray/kernels/micro/reduce/float_template.h"
#endif

static const tarry__accumulator TYPED(accumulator) = {
    .lanes = LANES,
    .by_kind[TARRY__REDUCE_MAX] = {TYPED(rows_max), TYPED(columns_max), TYPED(merge_max)},
    .by_kind[TARRY__REDUCE_MIN] = {TYPED(rows_min), TYPED(columns_min), TYPED(merge_min)},
    .by_kind[TARRY__REDUCE_ARGMAX] = {TYPED(rank_rows_max), TYPED(rank_columns_max),
                                      TYPED(merge_ranked_max)},
    .by_kind[TARRY__REDUCE_ARGMIN] = {TYPED(rank_rows_min), TYPED(rank_columns_min),
                                      TYPED(merge_ranked_min)},
#if ADDS
    .by_kind[TARRY__REDUCE_SUM] = {TYPED(rows_sum), TYPED(columns_sum), TYPED(merge_sum)},
    .by_kind[TARRY__REDUCE_PRODUCT] = {TYPED(rows_product), TYPED(columns_product),
                                       TYPED(merge_product)},
#endif
#if IS_FLOAT
    .by_kind[TARRY__REDUCE_SQUARES] = {TYPED(rows_squares), TYPED(columns_squares),
                                       TYPED(merge_sum)},
    .by_kind[TARRY__REDUCE_EXPONENTIALS] = {TYPED(rows_exponentials), TYPED(columns_exponentials),
                                            TYPED(merge_sum)},
    .ending = TYPED(ending),
    .softmax_pass = TYPED(softmax_pass),
    .spread = TYPED(spread),
#endif
};

#undef DTYPE
#undef ELEMENT
#undef LOWEST
#undef HIGHEST
#undef ADDS
#undef IS_FLOAT
#undef SLEEF
#undef X86
#undef AVX512_IS_NUMBER
